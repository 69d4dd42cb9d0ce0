// Spends its time in inner(), called by middle(), called by outer(), like the programs beside it.
/* global process, require */
require("v8").setFlagsFromString("--no-turbo-inlining");

function inner(value) {
  for (let i = 0; i < 100000; i++) value = (Math.imul(value, 31) + i) | 0;
  return value;
}

function middle(value) {
  return inner(value) + 1;
}

function outer() {
  for (let value = 1; process.cpuUsage().user < 700000; ) value = middle(value);
}

outer();
