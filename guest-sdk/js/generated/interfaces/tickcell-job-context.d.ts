/// <reference path="./tickcell-job-types.d.ts" />
declare module 'tickcell:job/context@0.1.0' {
  export function current(): RunContext;
  export function parent(): ParentFiring | undefined;
  /**
   * The tenant's context map, which all of its jobs can read.
   */
  export function tenantContext(): Entries;
  export type Entries = import('tickcell:job/types@0.1.0').Entries;
  export type Key = import('tickcell:job/types@0.1.0').Key;
  export type Outcome = import('tickcell:job/types@0.1.0').Outcome;
  export type Timestamp = import('tickcell:job/types@0.1.0').Timestamp;
  export type Value = import('tickcell:job/types@0.1.0').Value;
  export interface RunContext {
    job: Key,
    description: string,
    /**
     * None for a manual firing.
     */
    trigger?: Key,
    /**
     * The same through retries and recovery. With the shard's index, it is the key that makes
     * an effect outside tickcell idempotent.
     */
    firingId: string,
    runId: string,
    /**
     * Counts from 1.
     */
    attempt: number,
    /**
     * How often this firing has asked to refire at once.
     */
    refireCount: number,
    /**
     * Whether an earlier run of this firing was cut off, perhaps after some of its effects.
     */
    recovering: boolean,
    scheduledAt: Timestamp,
    startedAt: Timestamp,
    /**
     * The trigger's times before and after this one.
     */
    previousFire?: Timestamp,
    nextFire?: Timestamp,
    /**
     * Counts from 0.
     */
    shardIndex: number,
    shardCount: number,
  }
  /**
   * The firing whose end set off this one.
   */
  export interface ParentFiring {
    job: Key,
    firingId: string,
    outcome: Outcome,
    result?: Value,
    error?: string,
  }
}
