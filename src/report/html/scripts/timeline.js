// The timeline: when each job was queued and when it ran.

const MAX_TRIAL_ROWS = 24;
const lastKnown = study.now ?? maxOf(runs.map(run => run.finished ?? run.started ?? run.submitted));
const endOf = run => Math.max(run.finished ?? lastKnown, run.submitted);
const startOf = run => clamp(run.started ?? endOf(run), run.submitted, endOf(run));
const bySubmission = runs.toSorted((a, b) => a.submitted - b.submitted);

/** Returns the intervals in which no job was queued or running. */
function idleIntervals() {
  const intervals = [];
  let reached = bySubmission[0].submitted;
  for (const run of bySubmission) {
    if (run.submitted > reached) intervals.push({from: reached, length: run.submitted - reached});
    reached = Math.max(reached, endOf(run));
  }
  return intervals;
}

const totalLength = intervals => sum(intervals.map(interval => interval.length));

/** Returns the time from the first submission to the last job's end, less the given intervals. */
function timeWithout(intervals) {
  return maxOf(runs.map(endOf)) - bySubmission[0].submitted - totalLength(intervals);
}

/** Returns the idle intervals that are long enough to be left out of the timeline. */
function longPauses() {
  const shortest = Math.max(1, timeWithout(idleIntervals()) / 5);
  return idleIntervals().filter(({length}) => length > shortest);
}

/** Returns the length of the timeline. */
const elapsedTime = () => timeWithout(longPauses());

function durationScale(total) {
  const steps = [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
  ];
  return {
    at: time => time / total,
    ticks(count) {
      const step = steps.find(one => one >= total / count);
      const unit = step ? 1 : 86400;
      const times =
        step && total > count
          ? range(Math.floor(total / step) + 1).map(i => i * step)
          : roundTicks(0, total / unit, count, false).map(time => time * unit);
      return times.map(time => ({at: time / total, text: formatDuration(time)}));
    },
  };
}

/** In a small study, each trial gets a row. Otherwise, each job takes the first free row. */
function timelineRows() {
  if (trials.length <= MAX_TRIAL_ROWS) {
    return {
      names: trials.map(trial => `${trial.number}`),
      title: 'trial',
      valueIn: run => trials.indexOf(run.trial),
    };
  }
  const freeAt = [];
  const rows = new Map(
    bySubmission.map(run => {
      const free = freeAt.findIndex(time => time <= run.submitted);
      const row = free < 0 ? freeAt.length : free;
      freeAt[row] = endOf(run);
      return [run, row];
    }),
  );
  return {
    names: freeAt.map((_, row) => `${row + 1}`),
    title: 'jobs at once',
    valueIn: run => rows.get(run),
  };
}

function barKind({trial, state}) {
  if (state !== 'complete') return state;
  if (trial === best) return 'best';
  return trial.disqualification ? 'disqualified' : state;
}

function drawTimeline(width) {
  const pauses = longPauses();
  const elapsed = time =>
    time - bySubmission[0].submitted - totalLength(pauses.filter(pause => pause.from < time));
  const x = durationScale(Math.max(elapsedTime(), 0.001));
  const rows = timelineRows();
  const count = rows.names.length;
  const rowHeight = clamp(340 / count, 480 / Math.max(count, 120), 30);
  const y = choiceScale(rows.names.toReversed());
  const frame = plot(width, Math.ceil(rowHeight * count) + 74, {
    x,
    y,
    grid: false,
    yTitle: rows.title,
    xTitle: 'elapsed time',
    description: 'When each job was queued and ran',
  });
  const px = time => frame.x(x.at(elapsed(time)));
  const box = (from, to, middle, height) =>
    `M${from.toFixed(2)} ${roundPixels(middle - height / 2)}H${to.toFixed(2)}` +
    `v${roundPixels(height)}H${from.toFixed(2)}z`;
  const bars = runs.map(run => {
    const [from, start, end] = [run.submitted, startOf(run), endOf(run)].map(px);
    const kind = barKind(run);
    const thinnest = kind === 'best' || runs.length <= 200 ? 2 : 0.2;
    return {
      run,
      kind,
      from,
      start,
      to: Math.max(end - (end - start > 4 ? 1 : 0), start + thinnest),
      middle: frame.y(y.at(rows.names[rows.valueIn(run)])),
    };
  });
  const kinds = groupBy(bars, bar => bar.kind);
  kinds.delete('queued');
  const present = [...KINDS, 'best'].filter(kind => kinds.has(kind));
  const waitingBox = bar => box(bar.from, bar.start, bar.middle, rowHeight * 0.36);
  const runningBox = bar => box(bar.start, bar.to, bar.middle, rowHeight * 0.72);
  append(
    frame.node,
    svgPath('bar waiting', bars.map(waitingBox).join('')),
    present.map(kind => svgPath(`bar ${kind}`, kinds.get(kind).map(runningBox).join(''))),
    pauses.map(({from}) =>
      segment('line reference', px(from), frame.top - 6, px(from), frame.bottom),
    ),
  );
  makeInspectable(frame.node, (atX, atY) => {
    const bar = nearest(
      bars.filter(one => Math.abs(one.middle - atY) <= rowHeight / 2),
      one => Math.max(one.from - atX, atX - one.to, 0),
      8,
    );
    return (
      bar && {
        trial: bar.run.trial,
        outline: box(bar.from, bar.to, bar.middle, rowHeight * 0.72),
        tip: [html('b', {}, runName(bar.run)), definitionList(runFacts(bar.run))],
      }
    );
  });
  const pausedTime = formatDuration(totalLength(pauses));
  const legendEntry = (kind, text) => html('span', {}, html('i', {class: `swatch ${kind}`}), text);
  return [
    frame.node,
    legend([
      legendEntry('waiting', 'queued'),
      ...present.map(kind => legendEntry(kind, kind)),
      pauses.length > 0 && [
        'line reference',
        `${pluralize(pauses.length, 'pause')} with no job, left out: ${pausedTime}`,
      ],
    ]),
  ];
}

function showTimeline() {
  if (!runs.length) return emptyMessage(whyNoValues);
  const queued = sum(runs.map(run => startOf(run) - run.submitted));
  const ran = sum(runs.map(run => endOf(run) - startOf(run)));
  const time = seconds => (seconds > 0 ? formatDuration(seconds) : 'no time');
  return [
    lead(
      `In total, ${pluralize(runs.length, 'job')} spent ${time(ran)} running`,
      `and ${time(queued)} queued.`,
      study.requestLine,
    ),
    figure(drawTimeline),
  ];
}
