package mdemref.auto;

import static mdemref.auto.Numbers.ratio;

import java.io.Serializable;
import java.util.List;

/** Each class's mean and covariance of the features. It never changes once it is made. */
final class CoMoments implements Serializable {
  private static final long serialVersionUID = 1L;

  final Features features;
  final double[][] mean;
  final double[][][] covariance;

  private CoMoments(Features features) {
    this.features = features;
    mean = new double[features.marginals.layout.classes][features.size];
    covariance = new double[mean.length][features.size][features.size];
  }

  /** Of these rows, whose own marginals are given. */
  CoMoments(Marginals marginals, List<Row> rows) {
    this(new Features(marginals));
    double[][] pivots = pivots(marginals);
    double[] offset = new double[features.size];
    for (Row row : rows) {
      for (int f = 0; f < offset.length; f++) {
        offset[f] = features.value(f, row.x) - pivots[row.y][f];
      }
      add(offset, ratio(row.weight, marginals.weight[row.y]), mean[row.y], covariance[row.y]);
    }
    for (int c = 0; c < mean.length; c++) {
      for (int f = 0; f < features.size; f++) {
        for (int g = 0; g <= f; g++) {
          covariance[c][f][g] -= mean[c][f] * mean[c][g];
          covariance[c][g][f] = covariance[c][f][g];
        }
      }
      for (int f = 0; f < features.size; f++) {
        mean[c][f] += pivots[c][f];
      }
    }
  }

  /** Of both sets of rows, whose joint marginals are given. */
  CoMoments(CoMoments earlier, CoMoments later, Marginals both) {
    this(new Features(both));
    Move fromEarlier = new Move(earlier.features, features);
    Move fromLater = new Move(later.features, features);
    for (int c = 0; c < mean.length; c++) {
      double share = ratio(later.features.marginals.weight[c], both.weight[c]);
      double[] start = fromEarlier.mean(earlier.mean[c]);
      double[] step = fromLater.mean(later.mean[c]);
      for (int f = 0; f < features.size; f++) {
        step[f] -= start[f];
        mean[c][f] = start[f] + share * step[f];
      }
      double[][] old = fromEarlier.covariance(earlier.covariance[c]);
      double[][] added = fromLater.covariance(later.covariance[c]);
      for (int f = 0; f < features.size; f++) {
        for (int g = 0; g < features.size; g++) {
          covariance[c][f][g] =
              (1 - share) * (old[f][g] + share * step[f] * step[g]) + share * added[f][g];
        }
      }
    }
  }

  /**
   * What each class's features are measured from: a number's mean, and a flag's usual value. That
   * loses no digits, and leaves most flags at 0, where they cost no time.
   */
  private double[][] pivots(Marginals marginals) {
    double[][] pivots = new double[mean.length][features.size];
    for (int c = 0; c < mean.length; c++) {
      for (int f = 0; f < features.size && marginals.weight[c] > 0; f++) {
        int j = features.attribute[f];
        double known = marginals.count[c][j] / marginals.weight[c];
        if (features.level[f] == Features.VALUE) {
          pivots[c][f] = known * marginals.scaled(j, marginals.mean[c][j]);
        } else if (features.level[f] == Features.MISSING) {
          pivots[c][f] = Math.rint(1 - known);
        } else {
          pivots[c][f] = Math.rint(marginals.labels[j][features.level[f]][c] / marginals.weight[c]);
        }
      }
    }
    return pivots;
  }

  private static void add(double[] offset, double share, double[] sums, double[][] products) {
    for (int f = 0; f < offset.length; f++) {
      double part = share * offset[f];
      if (part != 0) {
        sums[f] += part;
        double[] row = products[f];
        for (int g = 0; g <= f; g++) {
          row[g] += part * offset[g];
        }
      }
    }
  }

  /**
   * The change to new features, centres and spans. A missing number stands at the centre, so it
   * moves with the centre, and its flag says by how much.
   */
  private static final class Move {
    private final int[] source;
    private final int[] gap;
    private final double[] stretch;
    private final double[] shift;

    Move(Features from, Features to) {
      source = new int[to.size];
      gap = new int[to.size];
      stretch = new double[to.size];
      shift = new double[to.size];
      for (int f = 0; f < to.size; f++) {
        int j = to.attribute[f];
        boolean number = to.level[f] == Features.VALUE;
        source[f] = from.find(j, to.level[f]);
        gap[f] = from.find(j, Features.MISSING);
        stretch[f] = number ? ratio(from.marginals.span[j], to.marginals.span[j]) : 1;
        if (number && from.marginals.hasSeen(j)) {
          shift[f] = to.marginals.scaled(j, from.marginals.centre[j]);
        }
      }
    }

    double[] mean(double[] old) {
      double[] moved = mapped(old);
      for (int f = 0; f < moved.length; f++) {
        moved[f] += shift[f];
      }
      return moved;
    }

    double[][] covariance(double[][] old) {
      double[][] half = new double[source.length][old.length];
      for (int g = 0; g < old.length; g++) {
        double[] column = mapped(old[g]);
        for (int f = 0; f < source.length; f++) {
          half[f][g] = column[f];
        }
      }
      for (int f = 0; f < source.length; f++) {
        half[f] = mapped(half[f]);
      }
      return half;
    }

    private double[] mapped(double[] old) {
      double[] moved = new double[source.length];
      for (int f = 0; f < moved.length; f++) {
        moved[f] = at(old, source[f]) * stretch[f] - at(old, gap[f]) * shift[f];
      }
      return moved;
    }

    private static double at(double[] values, int place) {
      return place == Features.ABSENT ? 0 : values[place];
    }
  }
}
