/// <reference path="./tickcell-job-types.d.ts" />
declare module 'tickcell:job/data@0.1.0' {
  export function get(key: string): Value | undefined;
  /**
   * In the order of the keys.
   */
  export function all(): Entries;
  /**
   * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
   */
  export function set(key: string, value: Value): void;
  export function remove(key: string): void;
  /**
   * Stores the changes so far, and returns when they are on disk. They stay, however the run ends.
   *
   * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
   */
  export function checkpoint(): void;
  export type Entries = import('tickcell:job/types@0.1.0').Entries;
  export type Error = import('tickcell:job/types@0.1.0').Error;
  export type Value = import('tickcell:job/types@0.1.0').Value;
}
