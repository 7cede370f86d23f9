// The contour plot: the estimated rank over two parameters, with the trials drawn on top.

const MIN_CONTOUR_TRIALS = 5;

/**
 * Returns the grid points of a scale. Each is estimated at `at` and drawn at `edge`. Both edges of
 * a choice share one `at`, so the choice is drawn as a flat band.
 */
function samplingGrid({choices}) {
  if (!choices) return range(49).map(index => ({at: index / 48, edge: index / 48}));
  return choices.flatMap((_, index) =>
    [index, index + 1].map(edge => ({
      at: (index + 0.5) / choices.length,
      edge: edge / choices.length,
    })),
  );
}

/** Returns the polygon within a cell where z is at most `level`. Each corner is [x, y, z]. */
function clipCellBelow(corners, level) {
  return corners.flatMap((from, index) => {
    const to = corners[(index + 1) % corners.length];
    const share = (level - from[2]) / (to[2] - from[2]);
    const crossing = [0, 1].map(axis => from[axis] + share * (to[axis] - from[axis]));
    return [
      ...(from[2] <= level ? [from.slice(0, 2)] : []),
      ...(from[2] <= level !== to[2] <= level ? [crossing] : []),
    ];
  });
}

/** Returns path data for the region where z is at most `level`. Adjacent full cells are merged. */
function regionBelow(rows, level) {
  const parts = [];
  for (let row = 1; row < rows.length; row++) {
    let joined = null;
    for (let column = 1; column < rows[row].length; column++) {
      const corners = [
        rows[row - 1][column - 1],
        rows[row - 1][column],
        rows[row][column],
        rows[row][column - 1],
      ];
      const inside = corners.filter(corner => corner[2] <= level).length;
      if (inside === 4 && joined) {
        joined.splice(1, 2, corners[1].slice(0, 2), corners[2].slice(0, 2));
      } else {
        if (inside > 0) parts.push(clipCellBelow(corners, level));
        joined = inside === 4 ? parts.at(-1) : null;
      }
    }
  }
  return parts.map(part => `${polyline(part)}z`).join('');
}

function drawContour(xParameter, yParameter, width) {
  const present = trials.filter(
    trial => xParameter.valueIn(trial) != null && yParameter.valueIn(trial) != null,
  );
  const measured = present.filter(hasValue);
  if (xParameter === yParameter) return emptyMessage('Pick two different parameters.');
  if (measured.length < MIN_CONTOUR_TRIALS) {
    return emptyMessage(
      `An estimate needs ${MIN_CONTOUR_TRIALS} trials with a value and both of these ` +
        `parameters; there are ${measured.length}.`,
    );
  }
  const frame = plot(width, clamp(Math.round(width * 0.5), 340, 460), {
    x: xParameter.scale,
    y: yParameter.scale,
    grid: false,
    xTitle: xParameter.name + scaleNote(xParameter.scale),
    yTitle: yParameter.name + scaleNote(yParameter.scale),
    description: `The estimated ${objective.name} over ${xParameter.name} and ${yParameter.name}`,
  });
  const [xs, ys] = [samplingGrid(xParameter.scale), samplingGrid(yParameter.scale)];
  const samples = measured.map(trial => ({
    x: xParameter.scale.at(xParameter.valueIn(trial)),
    y: yParameter.scale.at(yParameter.valueIn(trial)),
    z: trial.rank,
  }));
  const rows = estimateSurface(samples, xParameter, yParameter, xs, ys).map((row, j) =>
    row.map((z, i) => [Math.round(frame.x(xs[i].edge)), Math.round(frame.y(ys[j].edge)), z]),
  );
  const bands = range(SHADES)
    .reverse()
    .map(index => {
      const level = index === SHADES - 1 ? Infinity : (index + 1) / SHADES;
      return svgPath(`shade${index}`, regionBelow(rows, level));
    });
  append(frame.node, svg('g', {class: present.length > 200 ? 'surface faint' : 'surface'}, bands));
  const marks = present.map(trial =>
    trialMark(
      trial,
      frame.x(jitteredPosition(xParameter.scale, xParameter.valueIn(trial), trial)),
      frame.y(jitteredPosition(yParameter.scale, yParameter.valueIn(trial), trial, 0.754878)),
      trial.kind === 'complete' ? `shaded ${shadeOf(trial.rank)}` : trial.kind,
    ),
  );
  if (marks.length <= 200) append(frame.node, svgPath('backing', outlinesAt(marks, SHAPES.dot(6))));
  return [
    addMarks(frame.node, marks, 4.4),
    legend([shadeLegend(), ...legendEntries(marks)]),
    measured.length < 20 &&
      note(`The estimate is rough, because it has only ${measured.length} values.`),
  ];
}

function showContour(section) {
  const varied = byImportance.filter(
    ({valueIn}) => new Set(ranked.map(valueIn).filter(text => text != null)).size > 1,
  );
  if (!ranked.length) return emptyMessage(whyNoValues);
  if (parameters.length < 2) return emptyMessage('The study has only one parameter.');
  if (ranked.length < MIN_CONTOUR_TRIALS) {
    return emptyMessage(
      `An estimate needs ${MIN_CONTOUR_TRIALS} trials with a value; ` +
        `this study has ${ranked.length}.`,
    );
  }
  if (varied.length < 2) {
    return emptyMessage('Fewer than two parameters vary among the complete trials.');
  }
  const overlapsFirst = ({valueIn}) =>
    ranked.filter(trial => valueIn(trial) != null && varied[0].valueIn(trial) != null).length >=
    MIN_CONTOUR_TRIALS;
  const pair = [varied[0], varied.slice(1).find(overlapsFirst) ?? varied[1]];
  const topTwo = pair.every((one, index) => one.name === study.importances[index]?.parameter);
  const box = figure(width => drawContour(...pair, width));
  if (varied.length > 2) {
    const names = varied.map(one => one.name);
    const axisDropdown = (title, axis) =>
      dropdown(title, names, varied.indexOf(pair[axis]), index => {
        pair[axis] = varied[index];
        drawFigures([box]);
      });
    addControls(section, ['across', 'up'].map(axisDropdown));
  }
  return [
    lead(
      varied.length > 2 && topTwo && 'The plot starts with the two most important parameters.',
      'The marks are real trials, and the shading is an estimate from their ranks.',
      parameters.length > 2 && 'The estimate ignores the other parameters.',
      'Where there are no marks, the shading is only a guess.',
    ),
    box,
  ];
}
