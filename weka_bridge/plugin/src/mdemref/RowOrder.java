package mdemref;

import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import mdemref.auto.Hashes;
import weka.core.Instance;
import weka.core.Instances;

/**
 * The order in which evolving MDEM meets a batch. Weka's stratified folds come grouped by class, so
 * earlier rows would hint at the labels of later ones. This order rests on the rows' values alone,
 * and is that of row_order.py.
 */
public final class RowOrder {
  /** In a column's range. No round value lies on the edge of a step. */
  private static final double STEPS = 10_000 * Math.PI;

  private RowOrder() {}

  /** The rows' positions, sorted by a hash that no unit and no numbering of labels changes. */
  public static int[] byValues(Instances rows) {
    long[] keys = new long[rows.numInstances()];
    int column = 0;
    for (int j = 0; j < rows.numAttributes(); j++) {
      if (j != rows.classIndex()) {
        double[] steps = rows.attribute(j).isNominal() ? checksums(rows, j) : steps(rows, j);
        for (int i = 0; i < keys.length; i++) {
          keys[i] += Hashes.mix(Hashes.bits(steps[i] + 0.0) + column);
        }
        column++;
      }
    }
    // Equal rows are spread out too.
    Map<Long, Integer> seen = new HashMap<>();
    for (int i = 0; i < keys.length; i++) {
      keys[i] = Hashes.mix(keys[i] + seen.merge(keys[i], 1, Integer::sum) - 1);
    }
    return IntStream.range(0, keys.length)
        .boxed()
        .sorted(Comparator.comparingLong(i -> keys[i]))
        .mapToInt(Integer::intValue)
        .toArray();
  }

  private static double[] steps(Instances rows, int j) {
    double[] values = rows.attributeToDoubleArray(j);
    double low = Double.POSITIVE_INFINITY;
    double high = Double.NEGATIVE_INFINITY;
    for (double value : values) {
      low = value < low ? value : low;
      high = value > high ? value : high;
    }
    for (int i = 0; i < values.length; i++) {
      values[i] = Math.floor((values[i] - low) / (high - low) * STEPS);
    }
    return values;
  }

  private static double[] checksums(Instances rows, int j) {
    return rows.stream().mapToDouble(row -> checksum(row, j)).toArray();
  }

  private static double checksum(Instance row, int j) {
    if (row.isMissing(j)) {
      return Double.NaN;
    }
    CRC32 sum = new CRC32();
    sum.update(row.stringValue(j).toLowerCase(Locale.ROOT).getBytes(StandardCharsets.UTF_8));
    return sum.getValue();
  }
}
