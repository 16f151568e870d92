"""Renders known instants in every layout, and wants them back in order, to the last digit."""

import json
import random
import unittest
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from support import DaemonTest

S, MS, US, NS = 10**9, 10**6, 10**3, 1
BERLIN = ZoneInfo("Europe/Berlin")
OFFSETS = [timezone(timedelta(minutes=minutes)) for minutes in (0, 120, -420, 345, -210)]

TRACE = (
    "java.lang.IllegalStateException: lease ran out at 2019-01-01T00:00:00Z\n"
    "\tat Job.run(Job.java:1715680999)\n"
    "    created = 2001-02-03 04:05:06\n"
    "\n"
    "dump-2020-01-01T00:00:00.log dates from 14/May/2020:10:00:00\n"
)
SLOW_QUERY = (
    "# User@Host: a[a] @ localhost []  Id: 8\n# Query_time: 2.5  Lock_time: 0.0\n"
    "SET timestamp=1715680800;\nINSERT INTO t VALUES\n('2020-01-01 00:00:00', 1),\n"
    "('2020-01-01 00:00:01', 2);"
)


class Moment:
    """Formats as a datetime does, with %3 %6 %9 for a fraction and %: for an offset with a colon."""

    def __init__(self, ns, zone):
        self.ns = ns
        self.time = datetime.fromtimestamp(ns // S, zone)

    def __format__(self, pattern):
        for digits in (3, 6, 7, 9):
            pattern = pattern.replace(f"%{digits}", f"{self.ns % S:09}"[:digits])
        return self.time.strftime(pattern.replace("%:", self.time.isoformat()[-6:]))


# Each has a line and its resolution. t is in Berlin, u in UTC, w at -03:30, and o at any offset.
TEXT = {
    "RFC 3339": ("{o:%FT%T.%9%:} {level} x", NS),
    "small letters": ("{u:%Ft%T.%3z} x", MS),
    "log4j": ("{t:%F %T,%3} {level} [main] a.B - x", MS),
    "offset apart": ("{o:%F %T.%3 %:} [{level}] x", MS),
    "Go": ("{o:%F %T.%9 %z} XYZ m=+0.1 x", NS),
    "nginx error": ("{t:%Y/%m/%d %T} [error] 8#8: *5 x", S),
    "dots": ("{t:%Y.%m.%d %T.%6} [ 12 ] x", US),
    "level first": ("{level} {t:%F %T} x", S),
    "level aligned right": ("{level:>5} {t:%F %T} x", S),
    "level in brackets": ("[{level:5}] [{t:%F %T.%3}] x", MS),
    "colour": ("\033[32m{u:%FT%TZ}\033[0m x", S),
    "coloured level": ("\033[1;31m{level}\033[0m[{u:%FT%TZ}] x", S),
    "compose": ("{host:14} | {u:%FT%T.%9Z} x", NS),
    "compose with blanks in names": ("{service} | {u:%FT%T.%9Z} x", NS),
    "second bar": ("{level} | {service} | {t:%F %T} x", S),
    "tags": ("{service} [{level}] {t:%F %T} x", S),
    "level last": ("{service} {level} {t:%F %T} x", S),
    "level, then a name": ("{level} {service} {t:%F %T} x", S),
    "clock first": ("{t:%T.%3 %F} x", MS),
    "clock first, with a zone": ("[{t:%I:%M:%S %p %Z %m/%d/%Y}] x", S),
    "a duration first": ("0:05 {t:%F %T} x", S),
    "slow log": ("# Time: {o:%FT%T.%6%:}\n" + SLOW_QUERY, US),
    "old slow log": ("# Time: {t:%y%m%d %k:%M:%S}\n" + SLOW_QUERY, S),
    "Ruby": ("I, [{t:%FT%T.%6} #77]  INFO -- : x", US),
    "NULs": ("{nuls}{u:%FT%TZ} x", S),
    "RFC 3164": ("{t:%b %e %T} {host} cron[3]: x", S),
    "RFC 3164 with priority": ("<{number}>{t:%b %d %T.%6} {host} x", US),
    "capital month": ("{t:%^b %e %T} {host} x", S),
    "RFC 5424": ("<{number}>1 {o:%FT%T.%6%:} {host} app - - - x", US),
    "Cisco": ("{t:%b %d %Y %T} {host} %ASA-6-302013: x", S),
    "date": ("{t:%a %b %e %T %Z %Y} x", S),
    "RFC 2822": ("{o:%a, %d %b %Y %T %z} x", S),
    "journalctl": ("{t:%a %F %T %Z} {host} x", S),
    "access": ('{clients} - {user} [{o:%d/%b/%Y:%T %z}] "GET /2020-01-01T00:00:00Z" 200 5', S),
    "Apache error": ("[{t:%a %b %d %T.%6 %Y}] [core:error] x", US),
    "HAProxy": ("10.0.0.{number}:3317 [{t:%d/%b/%Y:%T.%3}] http-in static/srv1 1/0/3 200", MS),
    "HAProxy in syslog": ("{t:%b %e %T} lb haproxy[1]: 10.0.0.1:3 [01/Jan/2020:00:00:00.000]", S),
    "load balancer": ("{scheme} {u:%FT%T.%6Z} app/lb 10.0.0.1:2 2020-01-01T00:00:00.000000Z", US),
    "Tomcat": ("{t:%d-%b-%Y %T.%3} {level} x", MS),
    "java.util.logging": ("{t:%B %-d, %Y %-I:%M:%S %p} a.B run", S),
    "klog": ("{level:.1}{t:%m%d %T.%6}       1 a.go:8] x", US),
    "glog": ("{level:.1}{t:%Y%m%d %T.%6} 1 a.cc:8] x", US),
    "logcat": ("{t:%m-%d %T.%3}  1702  2395 D Tag: x", MS),
    "logcat with zone": ("{o:%m-%d %T.%3 %z}  1702  2395 D Tag: x", MS),
    "Redis": ("{number}:M {t:%d %b %Y %T.%3} * x", MS),
    "old Redis": ("[{number}] {t:%d %b %T.%3} # x", MS),
    "PostgreSQL": ("{t:%F %T.%3 %Z} [41] LOG:  x", MS),
    "PostgreSQL with hours": ("{u:%F %T.%3} +00 [41] LOG:  x", MS),
    "CRI": ("{u:%FT%T.%9Z} stdout F 2020-01-01T00:00:00Z x", NS),
    "day first": ("{t:%d.%m.%Y %T} x", S),
    "day first with dashes": ("[{t:%d-%m-%Y %T,%3}] x", MS),
    "month first": ("{t:%-m/%-d/%Y, %-I:%M:%S %p} x", S),
    "FIX": ("{t:%Y%m%d-%T.%3} : 8=FIX.4.4", MS),
    "basic": ("{u:%Y%m%dT%H%M%SZ} x", S),
    "fourteen digits": ("{t:%Y%m%d%H%M%S} x", S),
    "seventeen digits": ("{t:%Y%m%d%H%M%S%3} x", MS),
    "twelve digits": ("{t:%Y%m%d%H%M} x", 60 * S),
    "compact, with a dot": ("{t:%Y%m%d.%H%M%S} x", S),
    "HDFS": ("{t:%y%m%d %H%M%S} {number} INFO x", S),
    "old MySQL": ("{t:%y%m%d %k:%M:%S} [Note] x", S),
    "short year first": ("{u:%y-%m-%dT%T.%3Z} x", MS),
    "ordinal date": ("{t:%Y-%jT%T,%3}:{level}:x", MS),
    "weekday before the clock": ("{t:%Y %b %d %a %T.%3} x", MS),
    "Nextflow": ("{t:%b-%d %T.%3} [main] {level} x", MS),
    "no year, month first": ("[{t:%m/%d %T}] x", S),
    "Chromium": ("[{number}:7:{t:%m%d/%H%M%S.%6}:{level}:a.cc(1)] x", US),
    "Japanese": ("{t:%Y年%-m月%-d日 %T} x", S),
    "Korean": ("{t:%Y. %-m. %-d. %T} x", S),
    "French": ("{french} {t:%e %T} {host} x", S),
    "WebLogic": ("####<{t:%b %-d, %Y %-I:%M:%S,%3 %p %Z}> <{level}> x", MS),
    "Erlang": ("=ERROR REPORT==== {t:%d-%b-%Y::%T.%6} ===", US),
    "Snort": ("{t:%m/%d-%T.%6}  [**] [1:2:3] x", US),
    "Suricata": ("{t:%-d/%-m/%Y -- %T} - <{level}> - x", S),
    "Geth": ("{level} [{t:%m-%d|%T.%3}] x", MS),
    "CockroachDB": ("{level:.1}{t:%y%m%d %T.%6} 1 a.go:8 x", US),
    "Minecraft": ("[{t:%d%b%Y %T.%3}] [main/{level}] x", MS),
    "SAS": ("{t:%d%^b%Y:%T} x", S),
    "Kibana": ("{t:%B %-dth %Y, %T.%3} x", MS),
    "ordinal day first": ("{t:%a %-dth %b %Y %T} x", S),
    "Czech": ("{t:%-d. %-m. %Y %T} x", S),
    "weekday after the date": ("{t:%F %a %T} x", S),
    "Sophos": ("{t:%Y:%m:%d-%T} {host} x", S),
    "underscores": ("{t:%Y_%m_%d_%H_%M_%S} x", S),
    "compact clock": ("{u:%FT%H%M%SZ} x", S),
    "compact, with a comma": ("{t:%Y%m%d.%H%M%S,%3}:{level}:x", MS),
    "TAI64N": ("@{tai:016x}{nanos:08x} x", NS),
    "bash history": ("#{s}\nls", S),
    "tcsh history": ("#+{s}\nls", S),
    "uWSGI": ("[pid: {number}|app: 0] ::1 () {{38 vars in 6 bytes}} [{t:%a %b %e %T %Y}] GET /", S),
    "seconds": ("{s}.{u:%3}    12 10.0.0.1 TCP_MISS/200", MS),
    "milliseconds": ("[{ms}] x", MS),
    "microseconds": ("{level} {us} x", US),
    "nanoseconds": ("{ns} x", NS),
    "audit": ("type={level} msg=audit({s}.{u:%3}:{number}): x", MS),
    "logfmt": ('level={level} msg="{clients} ts=2020-01-01T00:00:00Z" ts={u:%FT%T.%9Z}', NS),
    "logfmt in two": ("date={t:%F} time={t:%T} devname=x", S),
    "logfmt in two, apart": ("time={t:%T} devname=x date={t:%F}", S),
    "logfmt with several keys": ("level={level} {key}={u:%FT%TZ}", S),
    "JSON in two, apart": ('{{"date":"{t:%F}","level":"{level}","time":"{t:%T}"}}', S),
    "JSON with several keys": ('{{"until":"2020-01-01T00:00:00Z","{key}":"{u:%FT%TZ}"}}', S),
    "log4j2": ('{{"instant":{{"epochSecond":{s},"nanoOfSecond":{nanos}}},"level":"x"}}', NS),
    "protobuf": ('{{"timestamp": {{"nanos": {nanos}, "seconds": "{s}"}}}}', NS),
    "MongoDB, canonical": ('{{"t":{{"$date":{{"$numberLong":"{ms}"}}}}}}', MS),
    "slog": ('{{"time":"{o:%FT%T.%9%:}","level":"{level}"}}', NS),
    "zap": ('{{"level":"{level}","ts":{s}.{u:%6},"msg":"x"}}', US),
    "pino": ('{{"level":30,"id":1715680800,"time":{ms}}}', MS),
    "Docker": ('{{"log":"\\"time\\":\\"2020-01-01T00:00:00Z\\\\","time":"{u:%FT%T.%9Z}"}}', NS),
    "journald": (
        '{{ "SYSLOG_TIMESTAMP" : "May 14 10:00:00 ", "__REALTIME_TIMESTAMP" : "{us}" }}',
        US,
    ),
    "PowerShell": ('{{"Id":7036,"TimeCreated":"\\/Date({ms})\\/"}}', MS),
    "WCF": ('{{"Id":7036,"Logged":"/Date({ms}{o:%z})/"}}', MS),
    "MongoDB": ('{{"t":{{"$date":"{o:%FT%T.%3%:}"}},"s":"I"}}', MS),
    "escapes": ('{{"a":[{{"at":1}},"]"],"at":"{u:%Y\\/%m\\/%d %T.%7}\\u002B00:00"}}', 100),
    "JSON after a prefix": ('[pod/{host}] {{"msg":"{clients}","ts":"{u:%FT%TZ}"}}', S),
}

# These have a header too.
TABLES = {
    "W3C": ("#Fields: date time cs-uri-stem\n", "{u:%F %T} /x", S),
    "W3C, quoted": ("#Fields: date time x\n", '"{u:%F}" "{u:%T}" "x"', S),
    "W3C, local": ("#Fields:  date-local time-local x\n", "{t:%F %T.%3} /x", MS),
    "W3C, with an offset": ("#GMT-Offset: -0330\n#Fields: date time x\n", "{w:%F %T} /x", S),
    "Windows Firewall": ("#Time Format: Local\n#Fields: date time action\n", "{t:%F %T} DROP", S),
    "CloudFront": ("#Version: 1.0\n#Fields: date time x\n", "{u:%F\t%T}\tFRA2", S),
    "Zeek": ("#separator \\x09\n#fields\tts\tuid\n", "{s}.{u:%6}\tC1", US),
    "CSV": ("id,note,at\n", '{number},"a, ""b""\n1,c,2020-01-01T00:00:00Z\n",{u:%FT%TZ}', S),
    "number after a clock": ("at,status\n", "{t:%F %T},{number}", S),
    "comma fraction": ("asctime,level\n", "{t:%F %T,%3},{level}", MS),
    "semicolons": ("Report;;\n\nHost;Zeit;Wert\n", "{host};{t:%d.%m.%Y %T,%3};1,5", MS),
    "tabs": ("msg\tcreated\n", "{clients}\t{ms}", MS),
    "date and time apart": ("Host,Date,Time\n", "{host},{t:%m/%d/%Y,%I:%M:%S %p}", S),
    "a column between": ("Date,Host,Took,Time\n", "{t:%F},{host},0:00:05,{t:%T.%3}", MS),
    "time before date": ("Uhrzeit;Datum;Wert\n", "{t:%T};{t:%d.%m.%Y};1,5", S),
    "apart, with no header": ("", "{t:%F}\t{host}\t{t:%T}", S),
    "no header": ("", '"{clients}",{t:%F %T},{number}', S),
    "one column": ("timestamp\n", "{t:%F %T}", S),
}

OPTIONS = {
    ("--format", "%y%m%d %H%M%S"): ("{t:%y%m%d %H%M%S} {number} INFO x", S),
    ("--format", "%Y-%j %T.%f%z"): ("{clients} <{o:%Y-%j %T.%7%z}>", 100),
    ("--format", "at %s.%f"): ("1715680800 {clients} at {s}.{u:%6}", US),
    ("--format", "%e %B %I.%M.%S %p"): ("{t:%e %B %I.%M.%S %p} x", S),
    ("--field", "3"): ("2020-01-01T00:00:00Z {host} [{t:%F %T}] x", S),
    ("--field", "2"): ("2020-01-01T00:00:00Z,{u:%FT%TZ},x y", S),
    ("--field", "end"): ('ts=2020-01-01T00:00:00Z end="{t:%b %e %T}"', S),
    ("--field", "any"): ("{service} {t:%F %T} x 2020-01-01 00:00:00", S),
    ("--field", "3+1"): ("{t:%T.%3} {level} [{t:%d.%m.%Y}] x", MS),
    ("--field", "1+4"): ("{o:%F},00:00:01,x,{o:%T%:}", S),
    ("--field", "day+at"): ('{{"day":"{t:%F}","time":"00:00:01","at":"{t:%T}"}}', S),
    ("--field", "utc+0"): ('{{"time":1715680800,"utc+0":"{u:%FT%TZ}"}}', S),
    ("--field", "at", "--format", "%m|%d|%Y %T"): ('{{"time":1,"at":"{t:%m|%d|%Y %T}"}}', S),
}


def render(rng, line, ns):
    return line.format(
        t=Moment(ns, BERLIN),
        u=Moment(ns, UTC),
        w=Moment(ns, OFFSETS[-1]),
        o=Moment(ns, rng.choice(OFFSETS)),
        s=ns // S,
        ms=ns // MS,
        us=ns // US,
        ns=ns,
        nanos=ns % S,
        tai=2**62 + 10 + ns // S,
        french={3: "mars", 4: "avr."}[Moment(ns, BERLIN).time.month],
        key=rng.choice(["time", "ts", "@timestamp"]),
        service=rng.choice(["web", "my db", "a long name 2"]),
        level=rng.choice(["INFO", "WARN", "ERROR", "FATAL"]),
        host=rng.choice(["web1", "pm-01.example", "2a_db"]),
        user=rng.choice(["-", "ann", "Bo Li"]),
        clients=rng.choice(["192.0.2.1", "2001:db8::1, 10.0.0.7"]),
        scheme=rng.choice(["h2", "https"]),
        number=rng.randrange(192),
        nuls="\0" * rng.randrange(3) * 2,
    )


class Layouts(DaemonTest):
    """Each record is set between two of another file, a nanosecond before it and after it."""

    def make(self, name, line, resolution, header="", trace=""):
        rng = random.Random(name)
        start = int(datetime(2024, 3, 10, tzinfo=UTC).timestamp()) * S  # summer time starts later
        instants = [
            (start + rng.randrange(30 * 86400 * S)) // resolution * resolution for _ in range(40)
        ]
        records = [(ns, f"{render(rng, line, ns)}\n{trace * rng.randrange(2)}") for ns in instants]
        fences = [(ns + step, f"{ns + step} fence\n") for ns in instants for step in (-1, 1)]
        self.write("log", (header + "".join(text for _, text in records)).encode())
        self.write("fences", "".join(text for _, text in fences).encode())
        return (header + "".join(text for _, text in sorted(records + fences))).encode()

    def check(self, wanted, *options):
        words = ("fences", "--tz", "Europe/Berlin", "--year", "2024", *options, "log")
        self.assert_same(self.sortctl("logs", *words), wanted)

    def test_text_with_stack_traces(self):
        for name, (line, resolution) in TEXT.items():
            with self.subTest(name):
                self.check(self.make(name, line, resolution, trace=TRACE))

    def test_tables(self):
        for name, (header, line, resolution) in TABLES.items():
            with self.subTest(name):
                self.check(self.make(name, line, resolution, header))

    def test_options(self):
        for options, (line, resolution) in OPTIONS.items():
            with self.subTest(options):
                self.check(self.make(json.dumps(options), line, resolution), *options)


if __name__ == "__main__":
    unittest.main()
