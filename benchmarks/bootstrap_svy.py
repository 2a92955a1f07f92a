"""The peer: ratios and medians with svy's Rao-Wu bootstrap. Usage: TABLE.csv RATIOS MEDIANS RESAMPLES"""

import sys

import polars as pl
import svy


def estimate(table: pl.DataFrame, ratios: int, medians: int, resamples: int) -> list:
    sample = svy.Sample(table, svy.Design(psu="cluster", wgt="w"))
    estimation = sample.weighting.create_bs_wgts(resamples, rstate=0).estimation
    above, below = ([f"{letter}{number}" for number in range(ratios)] for letter in "yx")
    results = estimation.ratio(above, below, method="replication")
    if medians:
        results += estimation.median([f"score{number}" for number in range(medians)], method="replication")
    return [result.estimates[0] for result in results]


if __name__ == "__main__":
    for each in estimate(pl.read_csv(sys.argv[1]), *map(int, sys.argv[2:])):
        print(each.est, each.se, each.lci, each.uci)
