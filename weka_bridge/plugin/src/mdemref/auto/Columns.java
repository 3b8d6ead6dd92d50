package mdemref.auto;

import java.time.LocalDate;
import java.time.temporal.ChronoField;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.TimeZone;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/**
 * What trees split, each cut into bins: the numbers, flags for missing ones, the calendar of each
 * date, the labels, and the class shares of each code. Columns that are constant are dropped.
 */
final class Columns {
  /** The bin of a number that is missing for the first time. */
  static final int GAP = 255;

  /** An attribute with more is a code. */
  private static final int FEW_LABELS = 8;

  /** The parts of a column that has too many values for a bin each. */
  private static final int BY_RANK = 192;

  private static final int BY_VALUE = 64;
  private static final double DAY = 86_400_000;
  private static final double FARTHEST_DAY = 3_000_000;

  /** Whether each column holds labels, which have no order. */
  final boolean[] nominal;

  /** By column and row: the sample's bins in all but the codes' columns, which come last. */
  final byte[][] plain;

  private final List<Column> all = new ArrayList<>();
  private final List<Code> codes = new ArrayList<>();
  private final int firstShare;
  private final int[] used;
  private final double[][] edges;

  Columns(Training training) {
    Marginals marginals = training.marginals;
    addNumbers(training);
    int firstLabel = all.size();
    for (int j : marginals.layout.nominal) {
      addTable(j, labelBins(marginals.labels[j], training.unit));
    }
    firstShare = all.size();
    for (int j : marginals.layout.nominal) {
      if (marginals.seenLabels(j).length > FEW_LABELS) {
        Code code = new Code(training, j);
        codes.add(code);
        Arrays.stream(code.byLabel).forEach(table -> addTable(j, table));
      }
    }
    double[][] rows = Arrays.stream(training.rows).map(row -> row.x).toArray(double[][]::new);
    double[][] values = all.stream().map(column -> column.of(rows)).toArray(double[][]::new);
    boolean anyPlain = IntStream.range(0, firstShare).anyMatch(j -> varies(values[j]));
    used =
        IntStream.range(0, all.size())
            .filter(j -> varies(values[j]) || j == 0 && !anyPlain)
            .toArray();
    nominal = new boolean[used.length];
    edges = new double[used.length][];
    for (int k = 0; k < used.length; k++) {
      nominal[k] = used[k] >= firstLabel && used[k] < firstShare;
      double[] own = values[used[k]];
      edges[k] =
          nominal[k]
              ? IntStream.rangeClosed(0, (int) Numbers.max(own)).mapToDouble(b -> b + 0.5).toArray()
              : edges(own);
    }
    plain = new byte[(int) IntStream.of(used).filter(j -> j < firstShare).count()][];
    Arrays.setAll(plain, k -> binned(k, values[used[k]]));
  }

  /** By column and row. */
  byte[][] of(double[][] rows) {
    byte[][] bins = new byte[used.length][];
    Arrays.setAll(bins, k -> binned(k, all.get(used[k]).of(rows)));
    return bins;
  }

  /** The sample's bins, with shares that leave out each row's fold, and the fold Code.FOLDS. */
  byte[][] ofSample(int[] folds) {
    double[][] shares =
        codes.stream().flatMap(code -> Arrays.stream(code.byRow(folds))).toArray(double[][]::new);
    byte[][] bins = new byte[used.length][];
    Arrays.setAll(bins, k -> k < plain.length ? plain[k] : binned(k, shares[used[k] - firstShare]));
    return bins;
  }

  /** These rows of some bins. */
  static byte[][] take(byte[][] bins, int[] rows) {
    byte[][] taken = new byte[bins.length][rows.length];
    for (int k = 0; k < bins.length; k++) {
      for (int i = 0; i < rows.length; i++) {
        taken[k][i] = bins[k][rows[i]];
      }
    }
    return taken;
  }

  private void addNumbers(Training training) {
    Marginals marginals = training.marginals;
    List<Column> flags = new ArrayList<>();
    List<Column> calendar = new ArrayList<>();
    for (int j : marginals.layout.numeric) {
      double fill = marginals.everMissing[j] ? median(training.column(j)) : Double.NaN;
      DoubleUnaryOperator filled = value -> Double.isNaN(value) ? fill : value;
      all.add(new Column(j, filled));
      if (marginals.everMissing[j]) {
        flags.add(new Column(j, value -> Double.isNaN(value) ? 1 : 0));
      }
      if (marginals.layout.attribute(j).isDate()) {
        TimeZone zone = marginals.layout.zone();
        DoubleUnaryOperator local = filled.andThen(time -> time + zone.getOffset((long) time));
        double span = marginals.span[j];
        if (span > DAY) {
          calendar.add(new Column(j, local.andThen(Columns::hour)));
        }
        if (span > 7 * DAY) {
          calendar.add(new Column(j, local.andThen(t -> ofDay(t, ChronoField.DAY_OF_WEEK))));
        }
        if (span > 366 * DAY) {
          calendar.add(new Column(j, local.andThen(t -> ofDay(t, ChronoField.MONTH_OF_YEAR))));
        }
      }
    }
    all.addAll(flags);
    all.addAll(calendar);
  }

  private static double hour(double time) {
    return Math.floor((time - Math.floor(time / DAY) * DAY) / (DAY / 24));
  }

  /** Monday and January are 0. */
  private static double ofDay(double time, ChronoField part) {
    double days = Numbers.clip(Math.floor(time / DAY), -FARTHEST_DAY, FARTHEST_DAY);
    return Double.isNaN(time) ? time : LocalDate.ofEpochDay((long) days).get(part) - 1;
  }

  private static double median(double[] values) {
    double[] seen = Numbers.sortedKnown(values);
    return seen.length == 0 ? 0 : seen[seen.length / 2];
  }

  /** The table has a value for each label, and then for a missing one. */
  private void addTable(int j, double[] table) {
    all.add(new Column(j, code -> table[Double.isNaN(code) ? table.length - 1 : (int) code]));
  }

  /** The heaviest labels are numbered from 1. The others share 0 with a missing label. */
  private static double[] labelBins(double[][] counts, double unit) {
    double[] sizes = Arrays.stream(counts).mapToDouble(each -> Numbers.sum(each) / unit).toArray();
    int[] heaviest =
        IntStream.range(0, sizes.length)
            .filter(label -> sizes[label] > 0)
            .boxed()
            .sorted(Comparator.comparingDouble(label -> -Math.rint(16 * sizes[label])))
            .limit(GAP - 1)
            .mapToInt(label -> label)
            .sorted()
            .toArray();
    double[] bins = new double[sizes.length + 1];
    for (int place = 0; place < heaviest.length; place++) {
      bins[heaviest[place]] = place + 1;
    }
    return bins;
  }

  /** Most edges make bins of equal counts. A quarter divide the range, for a thin tail's sake. */
  private static double[] edges(double[] values) {
    double[] rising = Numbers.sortedKnown(values);
    double[] levels =
        IntStream.range(0, rising.length)
            .filter(i -> i == 0 || rising[i - 1] < rising[i])
            .mapToDouble(i -> rising[i])
            .toArray();
    IntStream below = IntStream.range(0, levels.length - 1);
    if (levels.length > GAP) {
      double span = levels[levels.length - 1] - levels[0];
      double[] marks = new double[BY_RANK + BY_VALUE - 2];
      for (int k = 1; k < BY_RANK; k++) {
        marks[k - 1] = rising[k * rising.length / BY_RANK];
      }
      for (int k = 1; k < BY_VALUE; k++) {
        marks[BY_RANK + k - 2] = levels[0] + span * ((double) k / BY_VALUE);
      }
      below =
          Arrays.stream(marks)
              .mapToInt(mark -> countBelow(levels, Math.nextUp(mark)) - 1)
              .map(place -> Math.min(place, levels.length - 2))
              .distinct()
              .sorted();
    }
    return below.mapToDouble(i -> levels[i] / 2 + levels[i + 1] / 2).toArray();
  }

  private byte[] binned(int k, double[] values) {
    byte[] bins = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      bins[i] = (byte) (Double.isNaN(values[i]) ? GAP : countBelow(edges[k], values[i]));
    }
    return bins;
  }

  private static int countBelow(double[] rising, double value) {
    int low = 0;
    for (int high = rising.length; low < high; ) {
      int middle = (low + high) >>> 1;
      if (rising[middle] < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private static boolean varies(double[] values) {
    return Arrays.stream(values).anyMatch(value -> value != values[0]);
  }

  /** A function of one attribute. It gives NaN for a number that is missing for the first time. */
  private static final class Column {
    private final int attribute;
    private final DoubleUnaryOperator function;

    Column(int attribute, DoubleUnaryOperator function) {
      this.attribute = attribute;
      this.function = function;
    }

    double[] of(double[][] rows) {
      double[] values = new double[rows.length];
      Arrays.setAll(values, i -> function.applyAsDouble(rows[i][attribute]));
      return values;
    }
  }
}
