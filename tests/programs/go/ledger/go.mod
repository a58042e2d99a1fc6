module example.com/ledger

go 1.23

require example.com/check v1.0.0
