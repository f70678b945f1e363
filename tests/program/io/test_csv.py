"""CSV tables as inputs, as people and spreadsheets save them."""

import bz2
import csv
import datetime
import gzip
import re
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from kit import capped, check_modes, eofkit, output, refusal, signal
from tables import days, long_columns, names, save_csv, stations_of, times_of, with_pyarrow

X = np.round(signal(20, 4) * 20, 2)
DAYS = days(20)
ISO = [day.isoformat() for day in DAYS]
STATIONS = ["Lima", "New York, NY", "Oslo", "Perth"]
LONG = long_columns(X, time=[day.date() for day in DAYS], station=STATIONS)


def text_of(**options):
    return Path(save_csv("in.csv", LONG, lineterminator="\n", **options)).read_text()


def check(text, *words, x=X):
    Path("in.csv").write_bytes(text.encode())
    messages = check_modes(["in.csv", *words], x)
    assert times_of() == ISO
    return messages


def after_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def grouped(text, thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):,.2f}".translate(marks), text)


FORMS = {
    "plain": lambda: text_of(),
    "windows": lambda: "\ufeff" + text_of().replace("\n", "\r\n"),
    "hungarian dates": lambda: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\1. \2. \3.", text_of()),
    "write.table of R": lambda: "\n".join(
        f'"{number}" {line}' if number else line
        for number, line in enumerate(text_of(delimiter=" ", quoting=csv.QUOTE_NONNUMERIC).splitlines())
    ),
    "old mac": lambda: text_of().replace("\n", "\r").rstrip(),
    "quoted": lambda: text_of(quoting=csv.QUOTE_ALL),
    "spaced": lambda: (
        text_of(delimiter=";", quoting=csv.QUOTE_ALL).replace(",", "@").replace(";", ", ").replace("@", ",")
    ),
    "tabs": lambda: text_of(delimiter="\t"),
    "bars": lambda: text_of(delimiter="|"),
    "blanks": lambda: text_of(delimiter=" ").replace(" 1", "   1"),
    "decimal commas": lambda: "sep=;\n" + text_of(delimiter=";").replace(".", ","),
    "german thousands": lambda: grouped(text_of(delimiter=";"), ".", ","),
    "french thousands": lambda: grouped(text_of(delimiter=";"), "\u202f", ","),
    "english thousands": lambda: grouped(text_of(quoting=csv.QUOTE_ALL), ",", "."),
    "headings": lambda: text_of().replace("time,station,rain", "DATE ,Station ID,Rain (mm)"),
    "titles": lambda: "Rain, by day\nDate:,2024-05-01\n,,\n\n" + text_of(),
    "comments": lambda: after_header("# rain, in mm, by day, and place\n# " + text_of(), "# a, b, c, d"),
    "units": lambda: after_header(text_of(), "UTC,,mm"),
    "empty rows": lambda: after_header(text_of(), "\n  \n,,") + ",,\n\n",
    "totals": lambda: text_of() + "Total,,81234.5\n,Mean,1000\n",
    "trailing separators": lambda: text_of().replace("\n", ",,\n"),
    "joined files": lambda: text_of().replace("\n2001-01-07", "\ntime,station,rain\n2001-01-07"),
    "notes": lambda: text_of().replace("\n", ',"a\nnote"\n'),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_as_the_plain_one(form):
    check(FORMS[form]())
    assert stations_of() == STATIONS


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%-m/%-d/%Y 12:00 AM",
        "%d.%m.%Y %H:%M",
        "%Y/%m/%d",
        "%d %b %Y",
        "%A, %B %-d, %Y",
        "%Y-%m-%dT01:00+01:00",
    ],
)
def test_spellings_of_dates(spelling):
    columns = LONG | {"time": [day.strftime(spelling) for day in LONG["time"]]}
    check_modes([save_csv("in.csv", columns)], X)
    assert times_of() == ISO


def test_times_in_several_columns():
    hours = [datetime.datetime(2001, 1, 31) + datetime.timedelta(hours=7 * step) for step in range(20)]
    columns = long_columns(X, time=hours, station=STATIONS)
    times = columns.pop("time")
    for parts in (
        {"Year": "%Y", "Month": "%b", "Day": "%-d", "Hour": "%-H"},
        {"date": "%d/%m/%Y", "time": "%I:%M %p"},
        {"date": "%Y%m%d", "hour": "%H"},
    ):
        stamps = {name: [time.strftime(form) for time in times] for name, form in parts.items()}
        check_modes([save_csv("in.csv", stamps | columns)], X)
        assert times_of() == [hour.isoformat() for hour in hours]


def test_another_calendar_and_named_columns():
    dates = [f"2001-02-{day}" for day in range(11, 31)]
    save_csv("in.csv", long_columns(X, when=dates, gauge=STATIONS) | {"flag": [1] * 80})
    words = ["in.csv", "--time-dim", "when", "--point-dim", "gauge", "-v", "Rain"]
    assert re.search(r"'2001-02-(29|30)' is no time in the standard calendar.*--calendar", refusal(*words))
    check_modes([*words, "--calendar", "360_day"], X)
    assert times_of(name="when")[-1] == "2001-02-30T00:00:00"


def test_a_wide_table_with_gaps_and_notes():
    x = X.copy()
    columns = {"": ISO} | dict(zip(["104", "'007", "Mean", "31"], x.T.tolist(), strict=True))
    for step, gap in enumerate(["", "NA", "n/a", "NaN", "#N/A"]):
        columns["31"][step], x[step, 3] = gap, np.nan
    text = Path(save_csv("in.csv", columns | {"checked by": ["Ann"] * 20})).read_text()
    assert "checked by" in check(text, x=x)
    assert stations_of() == ["104", "007", "Mean", "31"]


def test_letter_case_tells_stations_apart_only_where_it_must():
    assert "'OSLO' and 'Oslo'" in check(text_of().replace("Oslo", "OSLO", 1))
    check(text_of().replace("Perth", "oslo"))
    assert stations_of() == [*STATIONS[:3], "oslo"]


def test_stations_have_their_places():
    latitude = {"Lima": "12.0S", "New York, NY": "40.7", "Oslo": "59.9", "Perth": "-32"}
    places = {"latitude": [latitude[name] for name in LONG["station"]], "longitude": [10] * 80}
    save_csv("in.csv", LONG | places | {"elevation": [5] * 80})
    check_modes(["in.csv", "--lat", "20S:90N"], np.where([1, 1, 1, 0], X, np.nan))
    assert output("lat").tolist() == [-12, 40.7, 59.9, -32]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,a\n01/02/2024,1\n01/03/2024,2\n", "'01/02/2024' is ambiguous"),
        ("time,a\n13/02/2024,1\n02/14/2024,2\n", "starts with the day"),
        ("time,a\n1/13/24,1\n1/14/24,2\n", "has no century"),
        ("time,a\n2024-01-01,1\nsoon,2\n2024-01-03,2\n", "'soon' is not a date"),
        ("time,a\n2024-01-01,1\n,2\n", "a row has no time"),
        ("time;a\n2024-01-01;1,234\n2024-01-02;2,345\n", "line 2: in the column a, the comma in 1,234 could"),
        (
            "time;a\n2024-01-01;1,5\n2024-01-02;2.345\n",
            "line 3: in the column a, other numbers have a decimal comma",
        ),
        (
            "time,a\r\n2024-01-01,1\r\n\r\n2024-01-02,2\r\n2024-01-03,#DIV/0!",
            "line 5: in the column a, '#DIV/0!' is not",
        ),
        (
            "time,a\n2024-01-01,1\n2024-01-02,2,5\n2024-01-03,1\n2024-01-04,1\n",
            "line 3: there are more cells",
        ),
        ('time,a,b\n2024-01-01,1,x\n2024-01-02,2,"x\n2024-01-03,1,x\n', "line 3: a quote is not closed"),
        ("time,a,a\n2024-01-01,1,2\n", "two columns are named a"),
        ("2024-01-01,1,2\n2024-01-02,1,3\n", "no header"),
        ("a,b\n1,2\n3,4\n", "--time-dim: a, b"),
        ("time,a\n", "no rows"),
        ("", "empty"),
        ("t\0i\0m\0e\0", "not UTF-8"),
    ],
)
def test_faults_are_named(text, message):
    Path("in.csv").write_bytes(text.encode())
    assert message in refusal("in.csv")


def test_a_large_file_is_shared_out_by_lines():
    x = np.round(signal(100, 3000), 3)
    save_csv("in.csv", long_columns(x, time=days(100), station=names(3000)))
    assert Path("in.csv").stat().st_size > 9e6
    capped("eof", "in.csv", "-k", 3, "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("mean"), x.mean(axis=0))
    with open("in.csv", "a") as file:
        file.write("2001-01-01,s9999,wet\n")
    assert "line 300002: in the column rain, 'wet'" in refusal("in.csv", ranks=3)


def test_a_folder_of_spark_parts():
    for station, series in zip(["a", "b", "c", "d"], X.T.tolist(), strict=True):
        Path(f"table/station={station}").mkdir(parents=True)
        Path(f"table/station={station}/part-00000.csv").touch()
        save_csv(f"table/station={station}/part-00001.csv", {"time": ISO, "rain": series})
    check_modes(["table"], X, ranks=2)
    assert "CSV" in eofkit("info", "table").stdout


def wide(path, columns, separator=","):
    Path(path).parent.mkdir(exist_ok=True)
    rows = [columns.keys(), *zip(*columns.values(), strict=True)]
    Path(path).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


SERIES = dict(zip("ABCD", X.T, strict=True))
MONTHS = [(2000 + i // 12, i % 12 + 1) for i in range(len(X))]


def test_points_that_may_mark_thousands():
    cells = {"a": ["1.025", "974", "1.128"], "b": ["1.100", "1.011", "998"]}
    assert "decimals or thousands" in refusal(wide("in.csv", {"time": ISO[:3]} | cells, ";"))


@pytest.mark.parametrize(
    "other", [{"X": range(1, 21)}, {"DOY": range(1, 60, 3)}, {"Time": [700, 800] * 10}, {"yr": [2000] * 20}]
)
def test_columns_that_count_or_tell_time_are_no_stations(other):
    assert "passed over" in check_modes([wide("in.csv", other | {"date": ISO} | SERIES)], X)


@pytest.mark.parametrize("form", ["{0}-{1:02}-01 00:00:00+01:00", "{1:02}.{0}"])
def test_months_stay_in_their_months(form):
    check_modes([wide("in.csv", {"date": [form.format(*month) for month in MONTHS]} | SERIES)], X)
    assert times_of() == [datetime.datetime(*month, 1).isoformat() for month in MONTHS]


def test_dates_without_marks_that_end_in_their_year():
    dates = [f"01{month:02}{year}" for year, month in MONTHS]
    assert "end in their year" in refusal(wide("in.csv", {"date": dates} | SERIES))


def test_wide_files_are_joined_by_name():
    wide("in/1.csv", {"date": ISO[:10]} | {name: x[:10] for name, x in SERIES.items()})
    later = {"date": ISO[10:]} | {name.lower(): x[10:] for name, x in SERIES.items()}
    wide("in/2.csv", later)
    assert "one name" in check_modes(["in"], X, ranks=2)
    del later["d"]
    wide("in/2.csv", later | {"D": ["T"] * 7 + [1, 2, 3]})
    assert "2.csv: the column D" in refusal("in", ranks=2)


def test_no_table_of_a_folder_is_lost():
    wide("in/1.csv", {"date": ISO} | SERIES)
    Path("in/notes.txt").write_text("about")
    assert "notes.txt" in check_modes(["in"], X)
    for name in ("in/2.csv.xz", "in/later/2.csv"):
        wide(name, {"date": ISO} | SERIES)
        assert name.removesuffix("/2.csv") in refusal("in")
        Path(name).unlink()


def test_a_folder_that_is_named_like_the_files_own_time():
    wide(f"date={ISO[0][:7]}/1.csv", {"date": ISO[:15]} | {name: x[:15] for name, x in SERIES.items()})
    wide(f"date={ISO[15][:10]}/1.csv", {"date": ISO[15:]} | {name: x[15:] for name, x in SERIES.items()})
    check_modes([".", "--time", ISO[5][:10] + ":"], X[5:])


def test_a_few_places_at_whole_degrees_are_no_grid():
    places = [(lat, lon) for lat in (10, 11, 40) for lon in (0, 1, 30)][:7]
    x = signal(20, len(places))
    rows = [
        (day, *place, value)
        for day, row in zip(ISO, x, strict=True)
        for place, value in zip(places, row, strict=True)
    ]
    wide("in.csv", dict(zip(("time", "lat", "lon", "v"), zip(*rows, strict=True), strict=True)))
    eofkit("eof", "in.csv", "-k", 2, "-o", "out.nc")
    assert output("eof").shape == (2, 7)


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda text: with_pyarrow("result = pa.compress(text, 'zstd', asbytes=True)", text=text),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_read_as_plain_ones(suffix):
    pack, name = PACKERS[suffix], f"in/part-1.csv.{suffix}"
    x = np.round(signal(200, 300), 3)  # Several blocks of text.
    text = Path(save_csv("in.csv", long_columns(x, time=days(200), station=names(300)))).read_bytes()
    Path("in").mkdir()
    Path(f"in/part-0.csv.{suffix}").write_bytes(pack(b""))
    packed = pack(b"Rain\n\n" + text[:1000]) + pack(text[1000:])
    Path(name).write_bytes(packed)
    check_modes(["in"], x, ranks=2)
    Path(name).write_bytes(packed[:-3])
    assert "cannot be unpacked" in refusal(name, ranks=2)
    Path(name).write_bytes(pack(text + b"2030-01-01,s0001,wet\n"))
    assert "line 60002: " in refusal(name)


def test_accented_names_are_one_station_or_an_error():
    def save(*spellings):
        rows = [f"{ISO[t]},{spellings[t % 2]},{X[t, 0]}\n{ISO[t]},Malmø,{X[t, 1]}\n" for t in range(20)]
        Path("in.csv").write_text("time,station,rain\n" + "".join(rows), encoding="utf-8")
        return "in.csv"

    for spellings in (("Zürich", "ZÜRICH"), ("Αθήνα", "ΑΘΉΝΑ"), [unicodedata.normalize("NFD", "Zürich")] * 2):
        eofkit("stats", save(*spellings), "-o", "out.nc")
        np.testing.assert_allclose(sorted(output("mean").ravel()), sorted(X[:, :2].mean(axis=0)))
    for name in ("Zürich", "Hà Nội", "서울"):
        assert "Unicode" in refusal(save(name, unicodedata.normalize("NFD", name)))
    Path("in.csv").write_bytes(text_of().replace("Oslo", "Malmö").encode("cp1252"))
    assert "'Malm?' is not UTF-8" in refusal("in.csv", ranks=2)


def test_quality_codes_are_no_decimals():
    rows = [
        f'"{name}","{ISO[t]}","40.63","-73.76","{round(X[t, s] - 1000):+05},1"\n'
        for t in range(20)
        for s, name in enumerate(names(4))
    ]
    Path("in.csv").write_text("STATION,DATE,LATITUDE,LONGITUDE,TMP\n" + "".join(rows))
    assert "quality code" in refusal("in.csv", "-v", "TMP")


def test_dates_as_row_names_need_no_heading():
    rows = [f'"{day.date()}",' + ",".join(map(str, x)) for day, x in zip(DAYS, X, strict=True)]
    check("\n".join(['"a","b","c","d"', *rows]))
    assert stations_of() == list("abcd")


def test_a_table_of_compact_dates_needs_its_header():
    Path("in.csv").write_text("".join(f"USW00094728,{day:%Y%m%d},TMAX,51,,,W,\n" for day in DAYS))
    assert "no header" in refusal("in.csv")
