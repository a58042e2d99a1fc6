module litter

go 1.23
