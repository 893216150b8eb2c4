import com.xxl.job.core.context.XxlJobHelper;
import com.xxl.job.core.executor.impl.XxlJobSimpleExecutor;
import com.xxl.job.core.handler.annotation.XxlJob;
import com.xxl.job.core.log.XxlJobFileAppender;
import java.util.List;

/**
 * An xxl-job executor on xxl-job-core 2 or 3. Takes ADMIN_URL APP_NAME TOKEN PORT LOG_DIR. The
 * library listens on every interface, and has no setting for that.
 */
public final class Executor {
  private static final int TICKS_PER_SECOND = 5;

  @XxlJob("echo")
  public void echo() {
    var param = XxlJobHelper.getJobParam();
    XxlJobHelper.log("hello from {}", param);
    XxlJobHelper.handleSuccess(
        param + " " + XxlJobHelper.getShardIndex() + "/" + XxlJobHelper.getShardTotal());
  }

  @XxlJob("fail")
  public void fail() {
    XxlJobHelper.handleFail("no luck");
  }

  @XxlJob("sleep")
  public void sleep() throws InterruptedException {
    var ticks = Math.round(Double.parseDouble(XxlJobHelper.getJobParam()) * TICKS_PER_SECOND);
    for (var tick = 1; tick <= ticks; tick++) {
      XxlJobHelper.log("tick {}", tick);
      Thread.sleep(1000 / TICKS_PER_SECOND);
    }
    XxlJobHelper.handleSuccess("slept");
  }

  public static void main(String[] args) throws IllegalAccessException, InterruptedException {
    var executor = new XxlJobSimpleExecutor();
    executor.setAdminAddresses(args[0]);
    executor.setAppname(args[1]);
    executor.setAccessToken(args[2]);
    executor.setIp("127.0.0.1");
    executor.setPort(Integer.parseInt(args[3]));
    executor.setLogPath(args[4]);
    keepFailedCallbacksIn(args[4] + "/callbacklogs");
    executor.setXxlJobBeanList(List.of(new Executor()));
    Runtime.getRuntime().addShutdownHook(new Thread(executor::destroy));
    executor.start();
    Thread.currentThread().join();
  }

  /**
   * Version 3 keeps failed callbacks in one fixed folder, whatever the log path, so one test's
   * executor would send another's.
   */
  private static void keepFailedCallbacksIn(String folder) throws IllegalAccessException {
    for (var field : XxlJobFileAppender.class.getDeclaredFields()) {
      if (field.getName().equals("callbackLogPath")) {
        field.setAccessible(true);
        field.set(null, folder);
      }
    }
  }
}
