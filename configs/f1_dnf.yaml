# Will a Formula 1 driver fail to finish a race in the next 30 days? The task is RelBench's (Robinson et al. 2024).
# data.path is a folder with the Ergast tables. The questions are rows of date, driverId, did_not_finish and split.
seed: [0, 1, 2, 3, 4]
data:
  path: ../datasets/downloads/related/f1
  tables:
    circuits: {key: circuitId, features: [country, lat, lng, alt]}
    constructor_results:
      key: constructorResultsId
      links: {constructorId: constructors, raceId: races}
      time: {from: raceId}
      features: [points, status]
    constructor_standings:
      key: constructorStandingsId
      links: {constructorId: constructors, raceId: races}
      time: {from: raceId}
      features: [points, position, wins]
    constructors: {key: constructorId, features: [nationality]}
    driver_standings:
      key: driverStandingsId
      links: {driverId: drivers, raceId: races}
      time: {from: raceId}
      features: [points, position, wins]
    drivers: {key: driverId, features: [number, code, nationality]}
    qualifying:
      key: qualifyId
      links: {constructorId: constructors, driverId: drivers, raceId: races}
      time: {from: raceId}
      features: [number, position]
    races: {key: raceId, links: {circuitId: circuits}, time: date, features: [date, year, round, name]}
    results:
      key: resultId
      links: {constructorId: constructors, driverId: drivers, raceId: races, statusId: status}
      time: {from: raceId}
      features: [number, grid, position, positionText, positionOrder, points, laps, milliseconds, fastestLap, rank,
                 fastestLapSpeed]
    status: {key: statusId, features: []}
  examples:
    table: drivers
    file: ../datasets/downloads/related/f1-questions/driver-dnf.csv.gz
    id: driverId
    time: date
  target: did_not_finish
task: node_classification
model:
  layers:
    - {type: sage, width: 64, repeat: 2}
  norm: layer
  dropout: 0.1
metrics: [roc_auc]
sampler: {type: neighbor, fanout: [5, 5], pick: latest}
batch: {size: 128}
memory: {budget: 256MiB}
optimizer: {type: adam, lr: 0.003, weight_decay: 0.003}
train: {epochs: 4, warmup: 0.5, schedule: cosine}
