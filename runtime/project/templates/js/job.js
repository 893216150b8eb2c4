/** @param {import("tickcell").Job<{ count?: number }>} job */
export default function run(job) {
  job.data.count = (job.data.count ?? 0) + 1;
  console.log(`count is ${job.data.count}`);
  return job.data.count;
}
