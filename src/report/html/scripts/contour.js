// The estimated rank over two parameters, with the real trials on top.

const FEWEST_FOR_CONTOUR = 5;

/** Where a scale is sampled: `at` for the estimate and `edge` for drawing, so a choice is flat. */
function gridOf({choices}) {
  if (!choices) return range(49).map(index => ({at: index / 48, edge: index / 48}));
  return choices.flatMap((_, index) =>
    [index, index + 1].map(edge => ({
      at: (index + 0.5) / choices.length,
      edge: edge / choices.length,
    })),
  );
}

/** The part of a cell, given as corners [x, y, z], in which z is at most `level`. */
function partBelow(corners, level) {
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

/** The outline of all that is at most `level`, from rows of corners. Whole cells are joined. */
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
        if (inside > 0) parts.push(partBelow(corners, level));
        joined = inside === 4 ? parts.at(-1) : null;
      }
    }
  }
  return parts.map(part => `${polyline(part)}z`).join('');
}

function drawContour(across, up, width) {
  const present = trials.filter(trial => across.of(trial) != null && up.of(trial) != null);
  const measured = present.filter(hasValue);
  if (across === up) return nothing('Pick two different parameters.');
  if (measured.length < FEWEST_FOR_CONTOUR) {
    return nothing(
      `An estimate needs ${FEWEST_FOR_CONTOUR} trials with a value and both of these ` +
        `parameters; there are ${measured.length}.`,
    );
  }
  const frame = plot(width, clamp(Math.round(width * 0.5), 340, 460), {
    x: across.scale,
    y: up.scale,
    grid: false,
    xTitle: across.name + scaleNote(across.scale),
    yTitle: up.name + scaleNote(up.scale),
    description: `The estimated ${objective.name} over ${across.name} and ${up.name}`,
  });
  const [xs, ys] = [gridOf(across.scale), gridOf(up.scale)];
  const samples = measured.map(trial => ({
    x: across.scale.at(across.of(trial)),
    y: up.scale.at(up.of(trial)),
    z: trial.rank,
  }));
  const rows = estimateSurface(samples, across, up, xs, ys).map((row, j) =>
    row.map((z, i) => [Math.round(frame.x(xs[i].edge)), Math.round(frame.y(ys[j].edge)), z]),
  );
  const bands = range(SHADES)
    .reverse()
    .map(index => {
      const level = index === SHADES - 1 ? Infinity : (index + 1) / SHADES;
      return svgPath(`shade${index}`, regionBelow(rows, level));
    });
  add(frame.node, svg('g', {class: present.length > 200 ? 'surface faint' : 'surface'}, bands));
  const marks = present.map(trial =>
    markOf(
      trial,
      frame.x(placeOn(across.scale, across.of(trial), trial)),
      frame.y(placeOn(up.scale, up.of(trial), trial, 0.754878)),
      trial.kind === 'complete' ? `shaded ${shadeOf(trial.rank)}` : trial.kind,
    ),
  );
  if (marks.length <= 200) add(frame.node, svgPath('backing', outlinesAt(marks, SHAPES.dot(6))));
  return [
    addMarks(frame.node, marks, 4.4),
    legend([shadeKey(), ...keysOf(marks)]),
    measured.length < 20 && note(`From only ${measured.length} values, the estimate is rough.`),
  ];
}

function showContour(section) {
  const varied = byImportance.filter(
    ({of}) => new Set(ranked.map(of).filter(text => text != null)).size > 1,
  );
  if (!ranked.length) return nothing(whyNoValues);
  if (parameters.length < 2) return nothing('The study has only one parameter.');
  if (ranked.length < FEWEST_FOR_CONTOUR) {
    return nothing(
      `An estimate needs ${FEWEST_FOR_CONTOUR} trials with a value; ` +
        `this study has ${ranked.length}.`,
    );
  }
  if (varied.length < 2) {
    return nothing('Fewer than two parameters vary among the complete trials.');
  }
  const meetsFirst = ({of}) =>
    ranked.filter(trial => of(trial) != null && varied[0].of(trial) != null).length >=
    FEWEST_FOR_CONTOUR;
  const pair = [varied[0], varied.slice(1).find(meetsFirst) ?? varied[1]];
  const topTwo = pair.every((one, index) => one.name === study.importances[index]?.parameter);
  const box = figure(width => drawContour(...pair, width));
  if (varied.length > 2) {
    const names = varied.map(one => one.name);
    const axisPicker = (title, axis) =>
      picker(title, names, varied.indexOf(pair[axis]), index => {
        pair[axis] = varied[index];
        drawFigures([box]);
      });
    addControls(section, ['across', 'up'].map(axisPicker));
  }
  return [
    lead(
      varied.length > 2 && topTwo && 'Shown first: the two most important.',
      'The marks are real trials. The shading is an estimate from their ranks,',
      parameters.length > 2 && 'leaves out the other parameters,',
      'and is only a guess where there are no marks.',
    ),
    box,
  ];
}
