/** @typedef {(callback: (...values: unknown[]) => unknown, ...rest: unknown[]) => number} Start */

/**
 * Makes what a timer throws a failure of the run, where the engine would trap, and lets the run
 * cancel the timers that are left.
 */
export function watchTimers() {
  /** @type {Set<number>} */
  const pending = new Set();
  /** @type {Promise<never>} */
  const failure = new Promise((_, reject) => {
    for (const name of ["setTimeout", "setInterval"]) {
      /** @type {Start} */
      const start = Reflect.get(globalThis, name);
      /** @type {Start} */
      const watched = (callback, delay = 0, ...values) => {
        const fire = async () => {
          if (name === "setTimeout") pending.delete(id);
          await callback(...values);
        };
        const id = start(() => fire().catch(reject), delay);
        pending.add(id);
        return id;
      };
      Reflect.set(globalThis, name, watched);
    }
  });
  return { failure, cancel: () => pending.forEach((id) => clearTimeout(id)) };
}
