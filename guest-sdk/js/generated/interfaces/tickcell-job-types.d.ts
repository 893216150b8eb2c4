declare module 'tickcell:job/types@0.1.0' {
  /**
   * Microseconds since 1970-01-01T00:00:00Z.
   */
  export type Timestamp = bigint;
  export type Milliseconds = bigint;
  /**
   * A job's or a trigger's `group/name`. Where a job passes one in, a bare name is in the group
   * `DEFAULT`.
   */
  export type Key = string;
  /**
   * Any JSON value but null.
   */
  export type Value = ValueBoolean | ValueInteger | ValueFloat | ValueText | ValueJson;
  export interface ValueBoolean {
    tag: 'boolean',
    val: boolean,
  }
  export interface ValueInteger {
    tag: 'integer',
    val: bigint,
  }
  /**
   * Finite.
   */
  export interface ValueFloat {
    tag: 'float',
    val: number,
  }
  export interface ValueText {
    tag: 'text',
    val: string,
  }
  /**
   * JSON text. tickcell uses it only for lists, objects, and integers beyond an `s64`.
   */
  export interface ValueJson {
    tag: 'json',
    val: string,
  }
  export type Entries = Array<[string, Value]>;
  /**
   * # Variants
   * 
   * ## `"succeeded"`
   * 
   * ## `"failed"`
   * 
   * ## `"trapped"`
   * 
   * ## `"out-of-fuel"`
   * 
   * ## `"out-of-memory"`
   * 
   * ## `"timed-out"`
   * 
   * ## `"interrupted"`
   * 
   * ## `"skipped"`
   * 
   * ## `"vetoed"`
   * 
   * ## `"lost"`
   */
  export type Outcome = "succeeded" | "failed" | "trapped" | "out-of-fuel" | "out-of-memory" | "timed-out" | "interrupted" | "skipped" | "vetoed" | "lost";
  /**
   * Why tickcell refused a call. Each case has a message that names the cause.
   */
  export type Error = ErrorInvalid | ErrorNotFound | ErrorConflict | ErrorDenied | ErrorUnavailable;
  /**
   * An argument is malformed, or past a limit.
   */
  export interface ErrorInvalid {
    tag: 'invalid',
    val: string,
  }
  export interface ErrorNotFound {
    tag: 'not-found',
    val: string,
  }
  /**
   * Something else has changed what this call depends on.
   */
  export interface ErrorConflict {
    tag: 'conflict',
    val: string,
  }
  /**
   * The job is not granted this.
   */
  export interface ErrorDenied {
    tag: 'denied',
    val: string,
  }
  /**
   * The store is away. The call may or may not have taken effect.
   */
  export interface ErrorUnavailable {
    tag: 'unavailable',
    val: string,
  }
}
