// Small helpers that know nothing of profiles.

/**
 * Returns a function that works only when its arguments differ from those of its last call.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} work
 * @returns {(...values: Arguments) => Result}
 */
export function cached(work) {
  /** @type {{values: Arguments, result: Result} | undefined} */
  let last;
  return (...values) => {
    if (!last?.values.every((value, index) => value === values[index])) {
      last = { values, result: work(...values) };
    }
    return last.result;
  };
}

/**
 * Returns a function that acts only when it is given other causes than at its last call.
 * @type {(act: () => void) => (...causes: unknown[]) => void}
 */
export const onChange = (act) => cached(() => act());

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => Value} create
 */
export function findOrAdd(map, key, create) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
export function groupsOf(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) findOrAdd(groups, keyOf(item), () => []).push(item);
  return [...groups.values()];
}

/**
 * The first of the items that score highest, if any scores above 0.
 * @template Item
 * @param {Iterable<Item>} items
 * @param {(item: Item) => number} scoreOf
 */
export function best(items, scoreOf) {
  /** @type {Item | undefined} */
  let winner;
  let highest = 0;
  for (const item of items) {
    const score = scoreOf(item);
    if (score > highest) [winner, highest] = [item, score];
  }
  return winner;
}

/** @type {WeakMap<object, Map<string, number>>} */
const namesakeCounts = new WeakMap();

/**
 * Numbers the namesakes among the keys of a map: "parse", "parse~2".
 * @param {Map<string, unknown>} taken
 * @param {string} name
 */
export function uniqueKey(taken, name) {
  const counts = namesakeCounts.get(taken) ?? new Map();
  let key = name;
  while (taken.has(key)) {
    counts.set(name, (counts.get(name) ?? 1) + 1);
    key = `${name}~${counts.get(name)}`;
  }
  namesakeCounts.set(taken, counts);
  return key;
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
