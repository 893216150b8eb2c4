import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Properties;
import java.util.Set;
import java.util.function.IntFunction;
import org.quartz.JobDetail;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.Trigger;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.impl.jdbcjobstore.JobStoreTX;
import org.quartz.impl.jdbcjobstore.PostgreSQLDelegate;
import org.quartz.simpl.SimpleThreadPool;
import org.quartz.utils.ConnectionProvider;

/** Sets Quartz up on one of its stores. */
public final class Quartz {
  enum Store {
    MEMORY,
    POSTGRES;

    void settle() throws SQLException {
      if (this == POSTGRES) {
        Database.settle();
      }
    }
  }

  /** In the order in which Quartz acquires triggers, which its own indexes make it sort. */
  private static final String ACQUISITION_INDEX =
      "create index on qrtz_triggers (sched_name, trigger_state, next_fire_time, priority desc)";

  private static volatile Tally tally;

  private Quartz() {}

  /** Not yet started. It acquires as many due triggers at once as it has idle threads. */
  static Scheduler scheduler(Store store, int threads) throws Exception {
    var settings = new Properties();
    settings.put("org.quartz.threadPool.class", TallyingThreads.class.getName());
    settings.put("org.quartz.threadPool.threadCount", Integer.toString(threads));
    settings.put("org.quartz.scheduler.batchTriggerAcquisitionMaxCount", Integer.toString(threads));
    // An hour, so that a late run is neither dropped nor put through misfire handling.
    settings.put("org.quartz.jobStore.misfireThreshold", "3600000");
    if (store == Store.POSTGRES) {
      createTables();
      settings.put("org.quartz.jobStore.class", JobStoreTX.class.getName());
      settings.put("org.quartz.jobStore.driverDelegateClass", PostgreSQLDelegate.class.getName());
      settings.put("org.quartz.jobStore.useProperties", "true");
      settings.put("org.quartz.jobStore.acquireTriggersWithinLock", "true");
      settings.put("org.quartz.jobStore.dataSource", "pool");
      settings.put("org.quartz.dataSource.pool.connectionProvider.class", Pool.class.getName());
    }
    return new StdSchedulerFactory(settings).getScheduler();
  }

  private static void createTables() throws Exception {
    try (var script = JobStoreTX.class.getResourceAsStream("tables_postgres.sql")) {
      Database.execute(new String(script.readAllBytes(), StandardCharsets.UTF_8));
    }
    Database.execute(ACQUISITION_INDEX);
  }

  /** Replaces all jobs, in one transaction, and leaves the scheduler on standby. */
  static void load(
      Scheduler scheduler, Class<? extends Counter> type, int jobs, IntFunction<Trigger> trigger)
      throws SchedulerException {
    var all = new HashMap<JobDetail, Set<? extends Trigger>>();
    for (int i = 0; i < jobs; i++) {
      all.put(Counter.job(type, i), Set.of(trigger.apply(i)));
    }
    scheduler.standby();
    scheduler.clear();
    scheduler.scheduleJobs(all, true);
  }

  /** Starts the scheduler, and tallies its runs from here on. */
  static Tally start(Scheduler scheduler, int runs) throws SchedulerException {
    tally = new Tally(runs);
    scheduler.start();
    return tally;
  }

  /** Listeners hear of a run before its outcome is stored. Its thread is free only afterwards. */
  public static final class TallyingThreads extends SimpleThreadPool {
    @Override
    public boolean runInThread(Runnable run) {
      var current = tally;
      return super.runInThread(
          () -> {
            run.run();
            current.add();
          });
    }
  }

  /** Lends Quartz the benchmark's connections. */
  public static final class Pool implements ConnectionProvider {
    @Override
    public Connection getConnection() throws SQLException {
      return Database.POOL.getConnection();
    }

    @Override
    public void initialize() {}

    @Override
    public void shutdown() {}
  }
}
