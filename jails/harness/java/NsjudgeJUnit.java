import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.FileReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the JUnit tests of a suite's own classes, and reports each case on descriptor 3. */
public final class NsjudgeJUnit implements TestExecutionListener {
    private final String token;
    private final PrintStream report;
    private final Map<String, String> names = new HashMap<>();
    private final Set<String> taken = new HashSet<>();
    private TestPlan plan;

    private NsjudgeJUnit(String token, PrintStream report) {
        this.token = token;
        this.report = report;
    }

    /** The arguments are the folder of classes, then the suite's source files. */
    public static void main(String[] arguments) throws Exception {
        String token;
        try (BufferedReader request = new BufferedReader(new FileReader("/dev/fd/4"))) {
            token = request.readLine();
        }
        // Tests that the solution brings with it must not count.
        String[] patterns = new String[arguments.length - 1];
        for (int i = 1; i < arguments.length; i++) {
            String stem = Paths.get(arguments[i]).getFileName().toString().replace(".java", "");
            patterns[i - 1] = "(.*\\.)?" + Pattern.quote(stem) + "(\\$.*)?";
        }
        Set<Path> roots = Collections.singleton(Paths.get(arguments[0]));
        PrintStream report = new PrintStream(new FileOutputStream("/dev/fd/3"), true, "UTF-8");
        LauncherFactory.create().execute(
                LauncherDiscoveryRequestBuilder.request()
                        .enableImplicitConfigurationParameters(false)
                        .selectors(DiscoverySelectors.selectClasspathRoots(roots))
                        .filters(ClassNameFilter.includeClassNamePatterns(patterns))
                        .build(),
                new NsjudgeJUnit(token, report));
        report.println(token);
        System.exit(0);
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
        plan.getRoots().forEach(root -> sayForAll(root, "pending", ""));
    }

    @Override
    public void dynamicTestRegistered(TestIdentifier test) {
        sayForAll(test, "pending", "");
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        sayForAll(test, "skipped", "");
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable cause = result.getThrowable().orElse(null);
        if (cause != null) {
            String outcome = cause instanceof AssertionError ? "failed" : "error";
            if (plan.getDescendants(test).isEmpty()) {
                say(test, outcome, cause.toString());
            } else {
                sayForAll(test, outcome, cause.toString());
            }
        } else if (test.isTest()) {
            say(test, "passed", "");
        }
    }

    private void sayForAll(TestIdentifier top, String outcome, String message) {
        if (top.isTest()) {
            say(top, outcome, message);
        }
        plan.getChildren(top).forEach(child -> sayForAll(child, outcome, message));
    }

    private void say(TestIdentifier test, String outcome, String message) {
        String name = names.computeIfAbsent(test.getUniqueId(), id -> newName(test));
        report.println(token + " {\"name\":" + quote(name) + ",\"outcome\":\"" + outcome
                + "\",\"message\":" + quote(message) + "}");
    }

    private String newName(TestIdentifier test) {
        String name = test.getSource().filter(MethodSource.class::isInstance).map(MethodSource.class::cast)
                .map(method -> method.getClassName() + "." + method.getMethodName())
                .orElse(test.getDisplayName());
        String free = name;
        for (int number = 2; !taken.add(free); number++) {
            free = name + "[" + number + "]";
        }
        return free;
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        text.codePoints().limit(2000).forEach(point -> {
            if (point < 0x20 || point == '"' || point == '\\') {
                quoted.append(String.format("\\u%04x", point));
            } else {
                quoted.appendCodePoint(point);
            }
        });
        return quoted.append('"').toString();
    }
}
