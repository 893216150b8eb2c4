/** @typedef {{ do: string, count: number, big: bigint, text: string, gone?: boolean, url: string }} Data */

function giveUp() {
  throw new Error("asked to fail");
}

/** @param {import("tickcell").Job<Data>} job */
export default async function run(job) {
  const { context, data } = job;
  switch (data.do) {
    case "context":
      return { job: context.job, firing: context.firingId, attempt: context.attempt };
    case "data":
      data.big += 1n;
      data.text += "✓";
      delete data.gone;
      return null;
    case "fail":
      data.count = -1;
      return giveUp();
    case "log":
      console.log("hello");
      console.warn("careful");
      return null;
    case "secret":
      console.log(process.env.API_KEY);
      return job.secret("API_KEY").length;
    case "http": {
      const headers = { authorization: job.secret("API_KEY") };
      const response = await fetch(data.url, { method: "POST", headers, body: "ping" });
      return { status: response.status, body: await response.text() };
    }
    case "spin":
      console.log("ready");
      for (;;) data.count += 1;
    default:
      throw new Error(`nothing is called ${data.do}`);
  }
}
