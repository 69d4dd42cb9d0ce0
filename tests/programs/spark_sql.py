"""Runs SQL in a Spark cluster of two executors on loopback, for tests/support/sql.py.

Each line of standard input is a JSON list of statements. The answer is a line with the rows of the
last, or with an error.
"""

import json
import os
import sys

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.hadoop.parquet.page.verify-checksum.enabled": "true",
}

# The JVM inherits standard output, and may print there.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
spark = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=SETTINGS).getOrCreate()
for line in sys.stdin:
    try:
        for statement in json.loads(line):
            result = spark.sql(statement)
        answer = {"rows": [list(row) for row in result.collect()]}
    except Exception as error:
        answer = {"error": str(error)}
    answer["executors"] = spark.sparkContext.defaultParallelism
    print(json.dumps(answer, default=str), file=answers, flush=True)
spark.stop()
