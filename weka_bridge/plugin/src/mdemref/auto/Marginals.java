package mdemref.auto;

import static mdemref.auto.Numbers.ratio;
import static mdemref.auto.Numbers.square;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** What each class has shown of each attribute alone. It never changes once it is made. */
final class Marginals implements Serializable {
  private static final long serialVersionUID = 1L;

  /** In spans. A wilder value is no more telling, and its square must not overflow. */
  private static final double FARTHEST = 1e30;

  final Layout layout;
  final double[] weight;
  final boolean[] everMissing;

  /** The weight by nominal attribute, label and class. */
  final double[][][] labels;

  /** By attribute. Until a number is seen, low is above high. */
  final double[] low;

  final double[] high;
  final double[] span;
  final double[] centre;

  /** By class and attribute, over the known numbers. Variances are in squared spans. */
  final double[][] count;

  final double[][] mean;
  final double[][] variance;

  private Marginals(Layout layout) {
    this.layout = layout;
    weight = new double[layout.classes];
    everMissing = new boolean[layout.width];
    labels = new double[layout.width][][];
    for (int j : layout.nominal) {
      labels[j] = new double[layout.labels(j)][layout.classes];
    }
    low = new double[layout.width];
    high = new double[layout.width];
    Arrays.fill(low, Double.POSITIVE_INFINITY);
    Arrays.fill(high, Double.NEGATIVE_INFINITY);
    span = new double[layout.width];
    centre = new double[layout.width];
    count = new double[layout.classes][layout.width];
    mean = new double[layout.classes][layout.width];
    variance = new double[layout.classes][layout.width];
  }

  Marginals(Layout layout, List<Row> rows) {
    this(layout);
    for (Row row : rows) {
      tally(row);
    }
    for (int j : layout.numeric) {
      span[j] = hasSeen(j) ? high[j] - low[j] : 0;
    }
    for (Row row : rows) {
      for (int j : layout.numeric) {
        if (!Double.isNaN(row.x[j])) {
          mean[row.y][j] += row.weight * ratio(row.x[j] - low[j], span[j]);
        }
      }
    }
    divideByCounts(mean);
    for (Row row : rows) {
      for (int j : layout.numeric) {
        if (!Double.isNaN(row.x[j])) {
          double residual = ratio(row.x[j] - low[j], span[j]) - mean[row.y][j];
          variance[row.y][j] += row.weight * residual * residual;
        }
      }
    }
    divideByCounts(variance);
    for (int j : layout.numeric) {
      for (double[] means : mean) {
        means[j] = origin(j) + means[j] * span[j];
      }
      findCentre(j);
    }
  }

  /** Of the earlier rows, with their weights multiplied by `fading`, and the later ones. */
  Marginals(Marginals earlier, double fading, Marginals later) {
    this(earlier.layout);
    for (int c = 0; c < layout.classes; c++) {
      weight[c] = fading * earlier.weight[c] + later.weight[c];
    }
    for (int j = 0; j < layout.width; j++) {
      everMissing[j] = earlier.everMissing[j] || later.everMissing[j];
    }
    for (int j : layout.nominal) {
      for (int label = 0; label < labels[j].length; label++) {
        for (int c = 0; c < layout.classes; c++) {
          labels[j][label][c] = fading * earlier.labels[j][label][c] + later.labels[j][label][c];
        }
      }
    }
    for (int j : layout.numeric) {
      mergeNumber(j, earlier, fading, later);
    }
  }

  boolean hasSeen(int j) {
    return low[j] <= high[j];
  }

  /** The codes that have occurred in a nominal attribute. */
  int[] seenLabels(int j) {
    return IntStream.range(0, labels[j].length)
        .filter(label -> Numbers.sum(labels[j][label]) > 0)
        .toArray();
  }

  /** A number in spans from the centre. A constant is 0, and a missing one stays NaN. */
  double scaled(int j, double value) {
    return Numbers.clip(ratio(value - centre[j], span[j]), -FARTHEST, FARTHEST);
  }

  /** Whether a number is missing that never was in training. */
  boolean isUnexpectedGap(int j, double[] x) {
    return Double.isNaN(x[j]) && !everMissing[j] && labels[j] == null;
  }

  private void tally(Row row) {
    weight[row.y] += row.weight;
    for (int j = 0; j < layout.width; j++) {
      double value = row.x[j];
      if (Double.isNaN(value)) {
        everMissing[j] = true;
      } else if (labels[j] != null) {
        labels[j][(int) value][row.y] += row.weight;
      } else {
        count[row.y][j] += row.weight;
        low[j] = Math.min(low[j], value);
        high[j] = Math.max(high[j], value);
      }
    }
  }

  private void divideByCounts(double[][] sums) {
    for (int c = 0; c < layout.classes; c++) {
      for (int j : layout.numeric) {
        sums[c][j] = ratio(sums[c][j], count[c][j]);
      }
    }
  }

  private void mergeNumber(int j, Marginals earlier, double fading, Marginals later) {
    low[j] = Math.min(earlier.low[j], later.low[j]);
    high[j] = Math.max(earlier.high[j], later.high[j]);
    span[j] = hasSeen(j) ? high[j] - low[j] : 0;
    for (int c = 0; c < layout.classes; c++) {
      count[c][j] = fading * earlier.count[c][j] + later.count[c][j];
      double old = ratio(fading * earlier.count[c][j], count[c][j]);
      double added = ratio(later.count[c][j], count[c][j]);
      double step = old * added > 0 ? later.mean[c][j] - earlier.mean[c][j] : 0;
      variance[c][j] =
          old * earlier.variance[c][j] * square(ratio(earlier.span[j], span[j]))
              + added * later.variance[c][j] * square(ratio(later.span[j], span[j]))
              + old * added * square(ratio(step, span[j]));
      mean[c][j] = old > added ? earlier.mean[c][j] + added * step : later.mean[c][j] - old * step;
    }
    findCentre(j);
  }

  private double origin(int j) {
    return hasSeen(j) ? low[j] : 0;
  }

  private void findCentre(int j) {
    double total = 0;
    for (double[] counts : count) {
      total += counts[j];
    }
    double offset = 0;
    for (int c = 0; c < layout.classes; c++) {
      offset += ratio(count[c][j], total) * (mean[c][j] - origin(j));
    }
    centre[j] = origin(j) + offset;
  }
}
