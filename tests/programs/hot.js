// One function that stays hot for a fraction of a second, however busy the machine is.
function hotLoop(value) {
  for (let i = 0; i < 100000; i++) value = (value * 31 + i) | 0;
  return value;
}

let result = 1;
for (let round = 0; round < 1000; round++) result = hotLoop(result);
