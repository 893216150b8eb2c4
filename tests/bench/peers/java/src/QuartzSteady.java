import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Date;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.quartz.JobExecutionContext;
import org.quartz.JobKey;
import org.quartz.Scheduler;
import org.quartz.SimpleScheduleBuilder;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;

/** Jobs that each fire every second: how many microseconds after its scheduled time each starts. */
public final class QuartzSteady {
  private static final int THREADS = 10;
  /** For the JIT: as many jobs as each store keeps up with. */
  private static final int WARM_UP_IN_MEMORY = 5000, WARM_UP_ON_POSTGRES = 300, WARM_UP_SECONDS = 5;

  private record Write(JobKey job, int count) {}

  private record Run(long microsLate, Write write) {}

  private static final Queue<Run> RUNS = new ConcurrentLinkedQueue<>();

  /** A counter that notes when it starts. */
  public static final class Timed extends Counter {
    @Override
    public void execute(JobExecutionContext run) {
      var now = Instant.now();
      super.execute(run);
      long late = ChronoUnit.MICROS.between(run.getScheduledFireTime().toInstant(), now);
      RUNS.add(new Run(late, new Write(run.getJobDetail().getKey(), count(run.getJobDetail()))));
    }
  }

  private QuartzSteady() {}

  static List<Long> lateness(Quartz.Store store, int jobs, int seconds) throws Exception {
    var scheduler = Quartz.scheduler(store, THREADS);
    int warmUp = store == Quartz.Store.MEMORY ? WARM_UP_IN_MEMORY : WARM_UP_ON_POSTGRES;
    round(store, scheduler, warmUp, WARM_UP_SECONDS);
    return round(store, scheduler, jobs, seconds).stream().map(Run::microsLate).toList();
  }

  private static List<Run> round(Quartz.Store store, Scheduler scheduler, int jobs, int seconds)
      throws Exception {
    RUNS.clear();
    long loadingMillis = 3000 + (store == Quartz.Store.MEMORY ? 0 : 5L * jobs);
    long first = System.currentTimeMillis() + loadingMillis;
    Quartz.load(scheduler, Timed.class, jobs, i -> trigger(i, first + 1000L * i / jobs, seconds));
    store.settle();
    System.gc();
    var tally = Quartz.start(scheduler, jobs * seconds);
    long lead = first - System.currentTimeMillis();
    if (lead <= 0) {
      throw new IllegalStateException("the jobs were not in place in time");
    }
    Thread.sleep(lead + 1000L * seconds);
    long finished = tally.await();

    scheduler.standby();
    var runs = RUNS.stream().limit(finished).toList();
    // Runs of one job that overlap write the same count. Forbidding that would slow Quartz down.
    Tally.verify(runs.stream().map(Run::write).distinct().count(), Counter.stored(scheduler));
    return runs;
  }

  private static Trigger trigger(int index, long startMillis, int times) {
    return TriggerBuilder.newTrigger()
        .withIdentity("job-" + index)
        .startAt(new Date(startMillis))
        .withSchedule(SimpleScheduleBuilder.repeatSecondlyForTotalCount(times))
        .build();
  }
}
