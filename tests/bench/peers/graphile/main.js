// Prints how many jobs a second Graphile Worker finishes in a burst: main.js burst JOBS.

import { Logger, makeWorkerUtils, run } from "graphile-worker";

// Each fetches one batch at a time, so several keep the database busy.
const RUNNERS = 2;
const PATIENCE_MS = 30_000;

const options = {
  connectionString: process.env.DATABASE_URL,
  // The default logger prints a line for each job.
  logger: new Logger(() => (level, message) => level === "error" && console.error(message)),
  noHandleSignals: true,
  crontab: "",
  preset: {
    worker: {
      concurrentJobs: 24,
      maxPoolSize: 25,
      localQueue: { size: 2000 },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    },
  },
};

const utils = await makeWorkerUtils(options);

/** @param {string} sql */
const query = (sql) => utils.withPgClient((client) => client.query(sql));

/** @param {number} jobs */
async function burst(jobs) {
  await query("truncate graphile_worker._private_jobs");
  await query(`select count(*) from graphile_worker.add_jobs(array(
    select json_populate_record(null::graphile_worker.job_spec, '{"identifier": "noOp"}')
    from generate_series(1, ${jobs})))`);
  await query("vacuum analyze");
  await query("checkpoint");

  let runs = 0;
  let start = 0;
  let finish = () => {};
  const finished = new Promise((resolve) => (finish = () => resolve(undefined)));
  const noOp = () => {
    runs += 1;
    if (runs === 1) start = performance.now();
    if (runs === jobs) finish();
  };
  const runners = await Promise.all(
    Array.from({ length: RUNNERS }, () => run({ ...options, taskList: { noOp } })),
  );
  setTimeout(finish, PATIENCE_MS).unref();
  await finished;
  // Returns once the last batch of outcomes is stored.
  await Promise.all(runners.map((runner) => runner.stop()));
  const seconds = (performance.now() - start) / 1000;

  // All that it stores of a success is that the job is gone.
  const { rows } = await query("select count(*)::int from graphile_worker._private_jobs");
  const stored = jobs - rows[0].count;
  if (stored === 0 || stored !== runs)
    throw new Error(`${runs} were counted, and ${stored} stored`);
  return stored / seconds;
}

const jobs = Number(process.argv[3]);
await utils.migrate();
await burst(jobs); // For the JIT.
console.log(await burst(jobs));
await utils.release();
