/// <reference path="./tickcell-job-types.d.ts" />
declare module 'tickcell:job/scheduler@0.1.0' {
  /**
   * Newest first, and this one among them. Needs `read`.
   *
   * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
   */
  export function liveRuns(): Array<LiveRun>;
  /**
   * Fires a job now, and returns the firing's id. Needs `write`.
   *
   * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
   */
  export function fire(job: Key, data: Entries): string;
  /**
   * Gives a job a one-shot trigger, and returns its key. Passing the same `name` again replaces
   * that trigger, so a run that is repeated does not schedule twice. Needs `write`.
   *
   * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
   */
  export function scheduleOnce(job: Key, at: Timestamp, name: string | undefined, data: Entries): Key;
  export type Entries = import('tickcell:job/types@0.1.0').Entries;
  export type Error = import('tickcell:job/types@0.1.0').Error;
  export type Key = import('tickcell:job/types@0.1.0').Key;
  export type Timestamp = import('tickcell:job/types@0.1.0').Timestamp;
  export interface LiveRun {
    runId: string,
    firingId: string,
    job: Key,
    trigger?: Key,
    attempt: number,
    scheduledAt: Timestamp,
  }
}
