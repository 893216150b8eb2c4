import java.util.Date;
import org.quartz.Scheduler;
import org.quartz.TriggerBuilder;

/** Jobs that are all due at one instant: firings a second. */
final class QuartzBurst {
  private static final int THREADS_IN_MEMORY = 4;
  private static final int THREADS_ON_POSTGRES = 20;

  private QuartzBurst() {}

  static double rate(Quartz.Store store, int jobs) throws Exception {
    boolean inMemory = store == Quartz.Store.MEMORY;
    var scheduler = Quartz.scheduler(store, inMemory ? THREADS_IN_MEMORY : THREADS_ON_POSTGRES);
    round(store, scheduler, jobs); // For the JIT.
    return round(store, scheduler, jobs);
  }

  private static double round(Quartz.Store store, Scheduler scheduler, int jobs) throws Exception {
    var due = new Date();
    Quartz.load(
        scheduler,
        Counter.class,
        jobs,
        i -> TriggerBuilder.newTrigger().withIdentity("job-" + i).startAt(due).build());
    store.settle();
    System.gc();

    long start = System.nanoTime();
    long runs = Quartz.start(scheduler, jobs).await();
    double rate = Tally.perSecond(runs, start);

    scheduler.standby();
    Tally.verify(runs, Counter.stored(scheduler));
    return rate;
  }
}
