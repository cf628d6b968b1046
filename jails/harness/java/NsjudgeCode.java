import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;

/** Runs the main method of a `code` test, and hands back the token only if that returns. */
public final class NsjudgeCode {
    public static void main(String[] arguments) throws Throwable {
        byte[] token = new byte[64];
        int size;
        try (FileInputStream request = new FileInputStream("/dev/fd/4")) {
            size = request.read(token);
        }
        Method main = Class.forName(arguments[0]).getDeclaredMethod("main", String[].class);
        main.setAccessible(true);
        try {
            main.invoke(null, (Object) Arrays.copyOfRange(arguments, 1, arguments.length));
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
        try (FileOutputStream report = new FileOutputStream("/dev/fd/3")) {
            report.write(token, 0, size);
        }
    }
}
