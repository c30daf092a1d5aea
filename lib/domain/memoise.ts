/** Remembers what `compute` gave for each list of arguments, starting afresh once it holds `capacity` of them. */
export function memoise<Args extends (string | number)[], Result>(
  capacity: number,
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  const known = new Map<string, Result>();
  return (...args) => {
    const key = args.join('\0');
    if (!known.has(key)) {
      if (known.size >= capacity) known.clear();
      known.set(key, compute(...args));
    }
    return known.get(key) as Result;
  };
}
