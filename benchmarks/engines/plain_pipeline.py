"""The command line's peer: it only reads the flights, groups them by carrier and writes them.

python plain_pipeline.py FLIGHTS.csv.gz OUT
"""

import csv
import gzip
import json
import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner


def read(path):
    with gzip.open(path, "rt", newline="") as file:
        for row in csv.DictReader(file):
            yield row["carrier"], row


if __name__ == "__main__":
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        groups = pipeline | beam.Create([sys.argv[1]]) | beam.FlatMap(read) | beam.GroupByKey()
        groups | beam.Map(lambda group: "\n".join(map(json.dumps, group[1]))) | beam.io.WriteToText(sys.argv[2])
