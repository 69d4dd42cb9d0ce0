// One function that stays hot for a third of a second.
function hotLoop(value) {
  for (let i = 0; i < 100000; i++) value = (value * 31 + i) | 0;
  return value;
}

let result = 1;
for (const end = Date.now() + 350; Date.now() < end; ) result = hotLoop(result);
