declare module 'tickcell:job/control@0.1.0' {
  /**
   * Whether the run has been interrupted. A job that has called this before gets a few seconds to
   * checkpoint and return. Any other is stopped at once.
   */
  export function stopRequested(): boolean;
}
