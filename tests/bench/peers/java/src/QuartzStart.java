import org.quartz.JobExecutionContext;
import org.quartz.TriggerBuilder;

/** Does the least that gets a job run, for the caller to time. */
public final class QuartzStart {
  /** A counter that prints the empty line at which the caller stops its clock. */
  public static final class Announced extends Counter {
    @Override
    public void execute(JobExecutionContext run) {
      System.out.println();
      super.execute(run);
    }
  }

  private QuartzStart() {}

  /** Returns the number of runs, which is one. */
  static long firstRun(Quartz.Store store) throws Exception {
    var scheduler = Quartz.scheduler(store, 1);
    var now = TriggerBuilder.newTrigger().withIdentity("now").build();
    scheduler.scheduleJob(Counter.job(Announced.class, 0), now);
    long runs = Quartz.start(scheduler, 1).await();
    Tally.verify(runs, Counter.stored(scheduler));
    return runs;
  }
}
