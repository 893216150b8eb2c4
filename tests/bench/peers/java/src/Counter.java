import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.PersistJobDataAfterExecution;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.impl.matchers.GroupMatcher;

/** Quartz's job: adds one to a count in its data. */
@PersistJobDataAfterExecution
public class Counter implements Job {
  private static final String COUNT = "count";

  @Override
  public void execute(JobExecutionContext run) {
    var job = run.getJobDetail();
    job.getJobDataMap().putAsString(COUNT, count(job) + 1);
  }

  /** Durable, so that its count outlives its trigger. */
  static JobDetail job(Class<? extends Counter> type, int index) {
    return JobBuilder.newJob(type).withIdentity("job-" + index).storeDurably().build();
  }

  static int count(JobDetail job) {
    var count = job.getJobDataMap().getString(COUNT);
    return count == null ? 0 : Integer.parseInt(count);
  }

  /** The sum of all counts, read back from the store. */
  static long stored(Scheduler scheduler) throws SchedulerException {
    long sum = 0;
    for (var key : scheduler.getJobKeys(GroupMatcher.anyJobGroup())) {
      sum += count(scheduler.getJobDetail(key));
    }
    return sum;
  }
}
