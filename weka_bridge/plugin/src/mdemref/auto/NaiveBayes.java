package mdemref.auto;

import static mdemref.auto.Numbers.ratio;
import static mdemref.auto.Numbers.square;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The expert that takes the attributes to be independent within a class. */
final class NaiveBayes implements Expert {
  /** The rows' worth of all classes together that each class starts from. */
  private static final double PRIOR_ROWS = 4;

  private static final int NO_CLASS = -1;

  private final Training training;
  private final double[] logPrior;
  private final List<Evidence> attributes = new ArrayList<>();

  NaiveBayes(Training training) {
    this.training = training;
    logPrior = training.logPrior();
    for (int j : training.marginals.layout.numeric) {
      OfNumber number = new OfNumber(j);
      if (number.overall > LEAST_VARIANCE) {
        attributes.add(number);
      }
    }
    for (int j : training.marginals.layout.nominal) {
      if (training.marginals.seenLabels(j).length > 1) {
        attributes.add(new OfLabel(j));
      }
    }
  }

  @Override
  public String name() {
    return "Naive Bayes";
  }

  @Override
  public double[][] votes(double[][] rows) {
    return Arrays.stream(rows).map(x -> votes(x, NO_CLASS, 0)).toArray(double[][]::new);
  }

  @Override
  public double[][] leftOutVotes() {
    double[][] votes = new double[training.rows.length][];
    Arrays.setAll(votes, i -> votes(training.rows[i].x, training.y[i], training.leftOutWeight(i)));
    return votes;
  }

  private double[] votes(double[] x, int own, double leftOut) {
    Products squaredDensities = new Products(logPrior.length);
    for (Evidence evidence : attributes) {
      if (!Double.isNaN(x[evidence.attribute])) {
        evidence.weigh(x[evidence.attribute], own, leftOut, squaredDensities);
      }
    }
    return Expert.asVotes(squaredDensities.halfLogs(), logPrior);
  }

  /** What one attribute says of the class. */
  private abstract static class Evidence {
    final int attribute;

    Evidence(int attribute) {
      this.attribute = attribute;
    }

    /** Multiplies in each class's squared density, with `leftOut` taken from the class `own`. */
    abstract void weigh(double value, int own, double leftOut, Products products);
  }

  /** In standard deviations from the overall mean. */
  private final class OfNumber extends Evidence {
    final double overall;
    private final double deviation;
    private final double pooled;
    private final double[] count = new double[logPrior.length];
    private final double[] mean = new double[count.length];
    private final double[] squares = new double[count.length];
    private final double[] precision = new double[count.length];

    OfNumber(int j) {
      super(j);
      Marginals marginals = training.marginals;
      double spread = 0;
      for (int c = 0; c < count.length; c++) {
        int place = training.classes[c];
        count[c] = marginals.count[place][j] / training.unit;
        mean[c] = count[c] == 0 ? 0 : marginals.scaled(j, marginals.mean[place][j]);
        squares[c] = count[c] * marginals.variance[place][j];
        spread += squares[c] + count[c] * square(mean[c]);
      }
      overall = ratio(spread, Numbers.sum(count));
      deviation = Math.sqrt(overall);
      for (int c = 0; c < count.length; c++) {
        mean[c] /= deviation;
        squares[c] /= overall;
      }
      pooled = (Numbers.sum(squares) + 1) / (Numbers.sum(count) + 1);
      Arrays.setAll(precision, c -> precision(squares[c], count[c]));
    }

    @Override
    void weigh(double value, int own, double leftOut, Products products) {
      double x = training.marginals.scaled(attribute, value) / deviation;
      for (int c = 0; c < count.length; c++) {
        if (c != own) {
          student(x - mean[c], precision[c], c, products);
          continue;
        }
        double rest = Math.max(count[c] - leftOut, 0);
        if (rest <= 1e-9 * count[c]) {
          student(x, precision(0, rest), c, products);
        } else {
          double displacement = (x - mean[c]) * (count[c] / rest);
          double left = Math.max(squares[c] - leftOut * (x - mean[c]) * displacement, 0);
          student(displacement, precision(left, rest), c, products);
        }
      }
    }

    private double precision(double sumOfSquares, double rows) {
      return (rows + PRIOR_ROWS) / (sumOfSquares + PRIOR_ROWS * pooled);
    }

    private void student(double displacement, double byVariance, int c, Products products) {
      double tail = 1 + square(displacement) * byVariance / DEGREES_OF_FREEDOM;
      products.multiply(c, byVariance, 1);
      products.multiply(c, 1 / tail, DEGREES_OF_FREEDOM + 1);
    }
  }

  private final class OfLabel extends Evidence {
    private final double[][] counts;
    private final double[] totals = new double[logPrior.length];

    OfLabel(int j) {
      super(j);
      double[][] table = training.marginals.labels[j];
      counts = new double[table.length][totals.length];
      for (int label = 0; label < table.length; label++) {
        for (int c = 0; c < totals.length; c++) {
          counts[label][c] = table[label][training.classes[c]] / training.unit;
          totals[c] += counts[label][c];
        }
      }
    }

    @Override
    void weigh(double value, int own, double leftOut, Products products) {
      double[] with = counts[(int) value];
      double common = ratio(Numbers.sum(with) - leftOut, Numbers.sum(totals) - leftOut);
      // A label that no other row has had favours no class.
      for (int c = 0; c < totals.length && common > 1e-12; c++) {
        double less = c == own ? leftOut : 0;
        double chance = (with[c] - less + PRIOR_ROWS * common) / (totals[c] - less + PRIOR_ROWS);
        products.multiply(c, Math.max(chance, 1e-300), 2);
      }
    }
  }

  /** A product for each class. Logarithms are slow, so one is taken only to stay within range. */
  private static final class Products {
    private final double[] products;
    private final double[] logs;

    Products(int classes) {
      products = new double[classes];
      logs = new double[classes];
      Arrays.fill(products, 1);
    }

    /** The exponent is from 1 to 15. */
    void multiply(int c, double base, int exponent) {
      double second = base * base;
      double fourth = second * second;
      double power = (exponent & 1) == 0 ? 1 : base;
      power *= (exponent & 2) == 0 ? 1 : second;
      power *= (exponent & 4) == 0 ? 1 : fourth;
      power *= (exponent & 8) == 0 ? 1 : fourth * fourth;
      double product = products[c] * power;
      if (product > 1e-140 && product < 1e140) {
        products[c] = product;
      } else {
        logs[c] += Math.log(products[c]) + exponent * Math.log(base);
        products[c] = 1;
      }
    }

    double[] halfLogs() {
      Arrays.setAll(logs, c -> (logs[c] + Math.log(products[c])) / 2);
      return logs;
    }
  }
}
