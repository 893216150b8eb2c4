import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.teavm.interop.Address;
import org.teavm.interop.Import;

/** Adds one to `count`. Its data comes on stdin, its reply goes to stdout, and stderr is its log. */
public class Counter {
    public static void main(String[] args) {
        try {
            String stored = Json.member(Json.member(readStdin(), "data"), "count");
            long count = (stored == null ? 0 : Long.parseLong(stored)) + 1;
            System.err.println("count is " + count);
            System.out.println("{\"data\": {\"count\": " + count + "}, \"result\": " + count + "}");
        } catch (IOException | RuntimeException e) {
            System.err.println("cannot count: " + e.getMessage());
            exit(1);
        }
    }

    /** Straight from WASI, which TeaVM lets a native method import. */
    private static String readStdin() throws IOException {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        byte[] buffer = new byte[4096];
        int[] vector = {0, buffer.length};
        int[] length = {0};
        do {
            // Anew each time, as the collector may have moved the buffer.
            vector[0] = Address.ofData(buffer).toInt();
            if (read(0, Address.ofData(vector), 1, Address.ofData(length)) != 0) {
                throw new IOException("stdin cannot be read");
            }
            all.write(buffer, 0, length[0]);
        } while (length[0] > 0);
        return new String(all.toByteArray(), StandardCharsets.UTF_8);
    }

    @Import(module = "wasi_snapshot_preview1", name = "fd_read")
    private static native int read(int file, Address vectors, int count, Address length);

    @Import(module = "wasi_snapshot_preview1", name = "proc_exit")
    private static native void exit(int code);
}
