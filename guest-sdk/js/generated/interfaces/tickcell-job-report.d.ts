declare module 'tickcell:job/report@0.1.0' {
  export function log(level: Level, message: string): void;
  /**
   * Replaces what was reported before.
   */
  export function progress(done: bigint, total: bigint | undefined, message: string): void;
  /**
   * Gives the reason for a trap that is about to follow, such as a panic's message.
   */
  export function explainTrap(message: string): void;
  /**
   * # Variants
   * 
   * ## `"trace"`
   * 
   * ## `"debug"`
   * 
   * ## `"info"`
   * 
   * ## `"warn"`
   * 
   * ## `"error"`
   */
  export type Level = "trace" | "debug" | "info" | "warn" | "error";
}
