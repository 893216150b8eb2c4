import type { Job } from "tickcell";

interface Data {
  count?: number;
}

export default function run(job: Job<Data>): number {
  job.data.count = (job.data.count ?? 0) + 1;
  console.log(`count is ${job.data.count}`);
  return job.data.count;
}
