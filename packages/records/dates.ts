// Dates and times, respelled as RFC 3339. The schema's format then checks that the day exists.
import type { Conventions } from './conventions.ts';
import { BadCell } from './row.ts';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const DAYS = [
  /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)/,
  /^(?<first>\d\d?)[-/.](?<second>\d\d?)[-/.](?<year>\d{4})/,
  /^(?<day>\d\d?)[- ](?<name>[a-z]{3,9})[- ](?<year>\d{4})/i,
  /^(?<name>[a-z]{3,9}) (?<day>\d\d?),? (?<year>\d{4})/i,
];
const TIME = /^(?:T|,? )(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?:\s?([AP])M)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?$/i;

const pad = (part: number | string): string => String(part).padStart(2, '0');

export function readDate(cell: string, conventions: Conventions): string {
  const [date, rest] = leadingDate(cell, conventions) ?? [];
  // Spreadsheets and data frames add midnight to a plain date.
  if (date && /^([T ]0?0:00(:00(\.0+)?)?Z?)?$/.test(rest ?? '')) return date;
  throw new BadCell('is not a date; write it like 2024-01-31');
}

export function readDateTime(cell: string, conventions: Conventions): string {
  const [date, rest = ''] = leadingDate(cell, conventions) ?? [];
  const [time, hour, minute, second = '00', half, zone = conventions.zone] = TIME.exec(rest || ' 0:00') ?? [];
  if (!date || !time || (half && Number(hour) > 12)) {
    throw new BadCell('is not a date and time; write it like 2024-01-31T09:30:00Z');
  }
  if (!zone) throw new BadCell('has no time zone; add Z or an offset, or set the option "zone", to UTC for example');
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const offset = /\d/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}` : 'Z';
  return `${date}T${pad(hours)}:${minute}:${second}${offset}`;
}

function leadingDate(cell: string, { dates }: Conventions): [date: string, rest: string] | undefined {
  for (const pattern of DAYS) {
    const found = pattern.exec(cell);
    if (!found) continue;
    const { year, name, first, second, ...parts } = found.groups ?? {};
    let [month, day] = [Number(parts.month), Number(parts.day)];
    if (name) month = MONTHS.findIndex((known) => known.startsWith(name.toLowerCase())) + 1;
    else if (first) [day, month] = dayAndMonth(Number(first), Number(second), dates);
    return month > 0 ? [`${year}-${pad(month)}-${pad(day)}`, cell.slice(found[0].length)] : undefined;
  }
}

function dayAndMonth(first: number, second: number, order: Conventions['dates']): [number, number] {
  if (!order && first !== second && first <= 12 && second <= 12) {
    throw new BadCell('could have the day or the month first; set the option "dates" to dmy or mdy');
  }
  return (order ? order === 'dmy' : first > 12) ? [first, second] : [second, first];
}
