package mdemref.auto;

/** One of the classifiers in the blend. Its votes are on about the scale of log probabilities. */
interface Expert {
  /** Of the t densities, whose tails keep an outlier from settling a verdict. */
  int DEGREES_OF_FREEDOM = 10;

  /** In squared spans. Less than this is a constant. */
  double LEAST_VARIANCE = 1e-200;

  /** Added to each probability, so that no one expert can rule a class out. */
  double PROBABILITY_FLOOR = 1e-3;

  String name();

  /** Trees stop at the training range by themselves, and read the calendar of a date past it. */
  default boolean hasTrees() {
    return false;
  }

  /** By row and class. */
  double[][] votes(double[][] rows);

  /** Its votes on each row of the sample that it is judged on, had it not learned that row. */
  double[][] leftOutVotes();

  /** Bayes' rule: turns one row's log densities into votes, in place. */
  static double[] asVotes(double[] densities, double[] logPrior) {
    for (int c = 0; c < densities.length; c++) {
      densities[c] += logPrior[c];
    }
    Numbers.softmax(densities);
    for (int c = 0; c < densities.length; c++) {
      densities[c] = Math.log(densities[c] + PROBABILITY_FLOOR);
    }
    return densities;
  }
}
