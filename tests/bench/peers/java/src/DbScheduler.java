import com.github.kagkarlsson.scheduler.Scheduler;
import com.github.kagkarlsson.scheduler.event.AbstractSchedulerListener;
import com.github.kagkarlsson.scheduler.task.ExecutionComplete;
import com.github.kagkarlsson.scheduler.task.Task;
import com.github.kagkarlsson.scheduler.task.TaskInstance;
import com.github.kagkarlsson.scheduler.task.helper.Tasks;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.IntStream;

/** A burst on db-scheduler. */
final class DbScheduler {
  private static final int THREADS = 20;
  /** In executions for each thread: fetch when this few are left, and up to this many. */
  private static final double FETCH_AT = 4, FETCH_UP_TO = 20;

  /** The columns that it uses, and the index that it polls by. */
  private static final String SCHEMA =
      """
      create table scheduled_tasks (
        task_name text, task_instance text, primary key (task_name, task_instance),
        task_data bytea, version bigint not null, execution_time timestamptz not null,
        picked boolean not null, picked_by text, last_heartbeat timestamptz,
        last_success timestamptz, last_failure timestamptz, consecutive_failures int
      );
      create index on scheduled_tasks (execution_time)
      """;

  /** An instance keeps its data only while it has a next time. */
  private static final Task<Integer> COUNTER =
      Tasks.custom("counter", Integer.class)
          .execute(
              (instance, context) ->
                  (run, operations) ->
                      operations.reschedule(
                          run, run.getTimeDone().plus(Duration.ofDays(1)), instance.getData() + 1));

  private DbScheduler() {}

  static double burst(int jobs) throws Exception {
    Database.execute(SCHEMA);
    round(jobs / 5); // For the JIT.
    return round(jobs);
  }

  private static double round(int jobs) throws Exception {
    var tally = new Tally(jobs);
    var scheduler = scheduler(tally);
    Database.execute("truncate scheduled_tasks");
    scheduler.scheduleBatch(
        IntStream.range(0, jobs).<TaskInstance<?>>mapToObj(i -> COUNTER.instance("job-" + i, 0)),
        Instant.now());
    Database.settle();

    long start = System.nanoTime();
    scheduler.start();
    long runs = tally.await();
    double rate = Tally.perSecond(runs, start);

    scheduler.stop();
    var stored = scheduler.getScheduledExecutionsForTask(COUNTER.getName(), Integer.class);
    Tally.verify(runs, stored.stream().filter(execution -> execution.getData() == 1).count());
    return rate;
  }

  private static Scheduler scheduler(Tally tally) {
    return Scheduler.create(Database.POOL, COUNTER)
        .threads(THREADS)
        .pollUsingLockAndFetch(FETCH_AT, FETCH_UP_TO)
        .pollingInterval(Duration.ofMillis(100))
        .addSchedulerListener(
            new AbstractSchedulerListener() {
              @Override
              public void onExecutionComplete(ExecutionComplete run) {
                tally.add();
              }
            })
        .build();
  }
}
