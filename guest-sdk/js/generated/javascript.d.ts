/// <reference path="./interfaces/tickcell-job-context.d.ts" />
/// <reference path="./interfaces/tickcell-job-control.d.ts" />
/// <reference path="./interfaces/tickcell-job-data.d.ts" />
/// <reference path="./interfaces/tickcell-job-handler.d.ts" />
/// <reference path="./interfaces/tickcell-job-report.d.ts" />
/// <reference path="./interfaces/tickcell-job-scheduler.d.ts" />
/// <reference path="./interfaces/tickcell-job-types.d.ts" />
/// <reference path="./interfaces/wasi-cli-environment.d.ts" />
declare module 'tickcell:job/javascript@0.1.0' {
  export type * as TickcellJobContext010 from 'tickcell:job/context@0.1.0'; // import tickcell:job/context@0.1.0
  export type * as TickcellJobControl010 from 'tickcell:job/control@0.1.0'; // import tickcell:job/control@0.1.0
  export type * as TickcellJobData010 from 'tickcell:job/data@0.1.0'; // import tickcell:job/data@0.1.0
  export type * as TickcellJobReport010 from 'tickcell:job/report@0.1.0'; // import tickcell:job/report@0.1.0
  export type * as TickcellJobScheduler010 from 'tickcell:job/scheduler@0.1.0'; // import tickcell:job/scheduler@0.1.0
  export type * as TickcellJobTypes010 from 'tickcell:job/types@0.1.0'; // import tickcell:job/types@0.1.0
  export type * as WasiCliEnvironment020 from 'wasi:cli/environment@0.2.0'; // import wasi:cli/environment@0.2.0
  export * as handler from 'tickcell:job/handler@0.1.0'; // export tickcell:job/handler@0.1.0
}
