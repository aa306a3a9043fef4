const seen = new Map();

export function count(number) {
  if (number === 0) {
    seen.clear();
    throw new Error("zero");
  }
  const key = `number ${number}`;
  seen.set(key, [...(seen.get(key) ?? []), { at: Date.now() }]);
  return seen.get(key).length;
}
