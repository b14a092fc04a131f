// The chosen function's source lines: the hottest in the panel, and all in a table.

const SOURCE_TITLE = 'Source';
const SOURCE_HINT = 'For the text, make the page with --source.';

/** @returns {number} the function that the panel shows */
function shownFunction() {
  return state.selected >= 0 ? state.selected : leadingFunction();
}

/** @param {Func} func @param {Line} line @returns {string} */
function placeOfLine(func, [number, , , , file]) {
  return file === null ? '(at no known line)' : `${baseName(file || (func.file ?? ''))}:${number}`;
}

/** @param {number | null} ns @returns {string} blank for 0, so that the lines that matter show */
function formatLineTime(ns) {
  return ns === 0 ? '' : formatValue(ns, 'ns');
}

/** @param {Func} func @returns {number} what its lines divide */
function totalOfLines(func) {
  return func.total[timeMetric] ?? func.total[cpuMetric] ?? 0;
}

/** @param {Func} func @returns {HTMLElement | null} */
function hotLinesSection(func) {
  const lines = (func.lines ?? []).filter(([, total, , , file]) => total > 0 && file !== null)
    .sort((a, b) => b[1] - a[1]);
  if (lines.length === 0) return null;
  const whole = totalOfLines(func);
  return panelSection('Hot lines', 'With all that they call', [shortList(lines, (line) => {
    const [, total, , , , text] = line;
    const entry = button('entry', () => turnToSheet(SOURCE_TITLE),
      element('span', 'code clipped', text ? element('span', 'muted', `${line[0]} `) : null,
        text?.trim() ?? placeOfLine(func, line)),
      element('span', 'muted', formatShare(Math.min(total, whole), whole)),
      element('span', '', formatValue(total, 'ns')));
    entry.style.setProperty('--share', cssShare(total, whole));
    return titled(entry, `${placeOfLine(func, line)} ${text?.trim() ?? ''}`);
  })]);
}

/** @param {Func} func @param {Line} line @returns {Content} */
function sourceCell(func, line) {
  const [, , , , file, text] = line;
  if (text !== undefined) return file ? `${baseName(file)}: ${text}` : text;
  return element('span', 'muted', placeOfLine(func, line));
}

/** @param {Func} func @returns {Column[]} */
function sourceColumns(func) {
  const lines = func.lines ?? [], whole = totalOfLines(func);
  /** @param {Line} line @returns {string} */
  const callsText = ([, total, self, calls]) =>
    (calls === null ? (total === self ? '' : '–') : calls ? formatExact(calls) : '');
  return [{
    label: 'Total', className: 'barred', width: widthForShares(''),
    hint: 'The line with all that it calls; samples divide the time among the lines',
    value: (row) => lines[row][1],
    show: (row) => (lines[row][1] ? element('span', 'share', formatLineTime(lines[row][1]),
      bar(lines[row][1], whole),
      element('span', 'muted', formatShare(Math.min(lines[row][1], whole), whole))) : null),
  }, {
    label: 'Self', className: 'secondary', width: widthForValues('Self', ''),
    value: (row) => lines[row][2], show: (row) => formatLineTime(lines[row][2]),
  }, {
    label: 'Calls', className: '', width: widthForText(['Calls', ...lines.map(callsText)]),
    hint: 'Those that the line made, of functions that kprf counts',
    value: (row) => lines[row][3], show: (row) => callsText(lines[row]),
  }, {
    label: 'Line', className: 'muted', width: widthForText(['Line', '88888']),
    value: (row) => lines[row][0], show: (row) => String(lines[row][0] || ''),
  }, {
    label: 'Text', className: 'text code source', width: 0,
    value: (row) => lines[row][5] ?? placeOfLine(func, lines[row]),
    show: (row) => sourceCell(func, lines[row]),
  }];
}

/** Lines are not kept by thread, so this is of the whole profile. @returns {Sheet} */
function sourceSheet() {
  const shown = () => profile.functions[shownFunction()];
  return {
    title: SOURCE_TITLE,
    rows: () => [...(shown()?.lines ?? []).keys()],
    columns: () => (shown() ? sourceColumns(shown()) : []),
    matcher: (query) => {
      const matches = matcherOf(query), lines = shown()?.lines ?? [];
      return (row) => matches(`${lines[row][0]} ${lines[row][5] ?? ''}`);
    },
    caption: () => {
      const func = shown();
      if (!func) return '';
      const note = !func.lines ? 'It has no source lines. Build it with -g.'
        : func.sourceNote ?? (profile.hasSource ? '' : SOURCE_HINT);
      return [func.name + (state.only ? ', in all threads' : ''), func.file, note]
        .filter(Boolean).join('  ·  ');
    },
    followsScope: true,
    followsSelection: true,
    choice: () => null,
  };
}
