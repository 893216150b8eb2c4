module tickcell

go 1.26
