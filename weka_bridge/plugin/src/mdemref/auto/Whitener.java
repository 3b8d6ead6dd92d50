package mdemref.auto;

/**
 * The upper triangular W for which W times its transpose is the inverse of a positive definite
 * matrix. All the work is adding multiples of rows, which Java turns into vector instructions.
 */
final class Whitener {
  final double[][] rows;

  /** Reads only the upper triangle of the matrix, and overwrites it with its Cholesky factor. */
  Whitener(double[][] matrix) {
    int size = matrix.length;
    double[] factors = new double[size];
    for (int i = 0; i < size; i++) {
      for (int k = 0; k < i; k++) {
        factors[k] = -matrix[k][i];
      }
      addRows(matrix[i], factors, matrix, 0, i, i);
      scale(matrix[i], 1 / Math.sqrt(matrix[i][i]), i);
    }
    rows = new double[size][size];
    for (int i = size - 1; i >= 0; i--) {
      rows[i][i] = -1;
      addRows(rows[i], matrix[i], rows, i + 1, size, 0);
      scale(rows[i], -1 / matrix[i][i], i);
    }
  }

  /** The vector times W. Its squared length is measured by the inverse of the matrix. */
  double[] whiten(double[] vector) {
    double[] whitened = new double[rows.length];
    addRows(whitened, vector, rows, 0, rows.length, 0);
    return whitened;
  }

  /** The inverse of the matrix times the vector. */
  double[] solve(double[] vector) {
    double[] whitened = whiten(vector);
    double[] solution = new double[rows.length];
    for (int i = 0; i < rows.length; i++) {
      solution[i] = Numbers.dot(rows[i], whitened);
    }
    return solution;
  }

  /** Of W, which is minus a half of the matrix's own. */
  double logDeterminant() {
    double sum = 0;
    for (int i = 0; i < rows.length; i++) {
      sum += Math.log(rows[i][i]);
    }
    return sum;
  }

  /** Adds factors[k] times upper[k] for k from first to before end, in the columns from `from`. */
  private static void addRows(
      double[] sum, double[] factors, double[][] upper, int first, int end, int from) {
    int k = first;
    for (; k + 4 <= end; k += 4) {
      double[] a = upper[k];
      double[] b = upper[k + 1];
      double[] c = upper[k + 2];
      double[] d = upper[k + 3];
      double fa = factors[k];
      double fb = factors[k + 1];
      double fc = factors[k + 2];
      double fd = factors[k + 3];
      for (int j = Math.max(from, k); j < sum.length; j++) {
        sum[j] += fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j];
      }
    }
    for (; k < end; k++) {
      double[] row = upper[k];
      double factor = factors[k];
      for (int j = Math.max(from, k); j < sum.length; j++) {
        sum[j] += factor * row[j];
      }
    }
  }

  private static void scale(double[] row, double factor, int from) {
    for (int j = from; j < row.length; j++) {
      row[j] *= factor;
    }
  }
}
