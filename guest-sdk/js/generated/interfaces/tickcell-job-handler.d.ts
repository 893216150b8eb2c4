/// <reference path="./tickcell-job-types.d.ts" />
declare module 'tickcell:job/handler@0.1.0' {
  /**
   * Called once, on a fresh instance.
   *
   * @throws {Failure} To return the error of the result, throw it, or an `Error` that has it as its `payload`.
   */
  export function run(): Value | undefined;
  export type Milliseconds = import('tickcell:job/types@0.1.0').Milliseconds;
  export type Value = import('tickcell:job/types@0.1.0').Value;
  /**
   * What a failed run asks for, in place of its job's `retry` settings.
   */
  export type Instruction = InstructionRefireNow | InstructionRetryAfter | InstructionNoRetry | InstructionUnscheduleTrigger | InstructionUnscheduleAll;
  /**
   * Run again at once. This is bounded, and uses no attempt.
   */
  export interface InstructionRefireNow {
    tag: 'refire-now',
  }
  export interface InstructionRetryAfter {
    tag: 'retry-after',
    val: Milliseconds,
  }
  export interface InstructionNoRetry {
    tag: 'no-retry',
  }
  /**
   * Finish the trigger that fired.
   */
  export interface InstructionUnscheduleTrigger {
    tag: 'unschedule-trigger',
  }
  /**
   * Finish all of the job's triggers.
   */
  export interface InstructionUnscheduleAll {
    tag: 'unschedule-all',
  }
  export interface Failure {
    message: string,
    /**
     * A stack trace, where the language has one.
     */
    stack?: string,
    instruction?: Instruction,
  }
}
