// Estimates a smooth surface over the unit square by Gaussian process regression.

const CELLS = 11;

/** If there are many samples, replaces them with one mean per grid cell, to keep the fit fast. */
function poolSamples(samples) {
  if (samples.length <= CELLS * CELLS) return samples.map(sample => ({...sample, count: 1}));
  const cells = groupBy(samples, ({x, y}) => Math.floor(x * CELLS) * CELLS + Math.floor(y * CELLS));
  return [...cells.values()].map(group => {
    const [x, y, z] = ['x', 'y', 'z'].map(key => mean(group.map(sample => sample[key])));
    return {x, y, z, count: group.length};
  });
}

/**
 * Solves K w = z for the weights w, where K is the covariance matrix. Also returns the negative log
 * likelihood of z, with K at its most likely scale.
 */
function solveByCholesky(covariance, z) {
  const size = z.length;
  const lower = range(size).map(row => new Float64Array(row + 1));
  const weights = Float64Array.from(z);
  let negativeLogLikelihood = 0;
  for (let i = 0; i < size; i++) {
    for (let j = 0; j <= i; j++) {
      let rest = covariance(i, j);
      for (let k = 0; k < j; k++) rest -= lower[i][k] * lower[j][k];
      lower[i][j] = i === j ? Math.sqrt(rest) : rest / lower[j][j];
      weights[i] = i === j ? weights[i] / lower[i][i] : weights[i] - lower[i][j] * weights[j];
    }
    negativeLogLikelihood += Math.log(lower[i][i]);
  }
  negativeLogLikelihood +=
    (size / 2) * Math.log(sum(weights.map(weight => weight * weight)) + 1e-12);
  for (let i = size - 1; i >= 0; i--) {
    for (let j = i + 1; j < size; j++) weights[i] -= lower[j][i] * weights[j];
    weights[i] /= lower[i][i];
  }
  return {weights, negativeLogLikelihood};
}

/** Returns a parameter's kernel: Matérn 5/2, or a same-or-different test for unordered choices. */
function kernelFor({scale, ordered}, length) {
  if (scale.choices && !ordered) {
    const choice = at => Math.floor(at * scale.choices.length);
    return (a, b) => (choice(a) === choice(b) ? 1 : Math.exp(-0.3 / length));
  }
  return (a, b) => {
    const distance = (Math.sqrt(5) * Math.abs(a - b)) / length;
    return (1 + distance + (distance * distance) / 3) * Math.exp(-distance);
  };
}

/** Fits the samples {x, y, z}, and returns the estimates at `xs` for each row in `ys`. */
function estimateSurface(samples, xParameter, yParameter, xs, ys) {
  const points = poolSamples(samples);
  const meanZ = mean(points.map(point => point.z));
  const z = points.map(point => point.z - meanZ);
  const kernels = (parameter, key) =>
    [0.2, 0.45, 1].map(length => {
      const kernel = kernelFor(parameter, length);
      const against = at => points.map(point => kernel(at, point[key]));
      return {against, matrix: points.map(point => against(point[key]))};
    });
  const [inX, inY] = [kernels(xParameter, 'x'), kernels(yParameter, 'y')];
  const fits = inX.flatMap(x =>
    inY.flatMap(y =>
      [0.01, 0.1, 0.7].map(noise => ({
        x,
        y,
        ...solveByCholesky(
          (i, j) => x.matrix[i][j] * y.matrix[i][j] + (i === j ? noise / points[i].count : 0),
          z,
        ),
      })),
    ),
  );
  const fit = fits.reduce((a, b) => (b.negativeLogLikelihood < a.negativeLogLikelihood ? b : a));
  const columns = xs.map(({at}) => fit.x.against(at));
  return ys
    .map(({at}) => fit.y.against(at))
    .map(row =>
      columns.map(column =>
        fit.weights.reduce((total, weight, i) => total + weight * column[i] * row[i], meanZ),
      ),
    );
}
