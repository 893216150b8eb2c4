import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.quartz.CronScheduleBuilder;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.TriggerBuilder;
import org.quartz.impl.matchers.GroupMatcher;

/** What jobs with a daily cron trigger cost to register and to hold. None of them runs. */
final class QuartzCron {
  private static final int WARM_UP_IN_MEMORY = 30_000, WARM_UP_ON_POSTGRES = 2_000;

  private QuartzCron() {}

  /** Jobs a second. */
  static double register(Quartz.Store store, int jobs) throws Exception {
    var scheduler = Quartz.scheduler(store, 1);
    // These stay, as queries that are planned on empty tables scan them once they have grown.
    int warmUp = store == Quartz.Store.MEMORY ? WARM_UP_IN_MEMORY : WARM_UP_ON_POSTGRES;
    add(scheduler, 0, warmUp);
    store.settle();
    System.gc();

    long start = System.nanoTime();
    add(scheduler, warmUp, warmUp + jobs);
    double rate = Tally.perSecond(jobs, start);

    Tally.verify(warmUp + jobs, triggers(scheduler));
    return rate;
  }

  /** Live heap and resident memory, in bytes. */
  static List<Long> memory(Quartz.Store store, int jobs) throws Exception {
    var scheduler = Quartz.scheduler(store, 1);
    add(scheduler, 0, jobs);
    System.gc();
    long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    long resident = resident();
    Tally.verify(jobs, triggers(scheduler));
    return List.of(heap, resident);
  }

  private static void add(Scheduler scheduler, int from, int to) throws SchedulerException {
    for (int i = from; i < to; i++) {
      var daily = i % 60 + " " + i / 60 % 60 + " " + i / 3600 % 24 + " * * ?";
      var trigger =
          TriggerBuilder.newTrigger()
              .withIdentity("job-" + i)
              .withSchedule(CronScheduleBuilder.cronSchedule(daily));
      scheduler.scheduleJob(Counter.job(Counter.class, i), trigger.build());
    }
  }

  private static int triggers(Scheduler scheduler) throws SchedulerException {
    return scheduler.getTriggerKeys(GroupMatcher.anyTriggerGroup()).size();
  }

  private static long resident() throws IOException {
    var status = Files.readAllLines(Path.of("/proc/self/status"));
    var line = status.stream().filter(each -> each.startsWith("VmRSS:")).findFirst().orElseThrow();
    return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
  }
}
