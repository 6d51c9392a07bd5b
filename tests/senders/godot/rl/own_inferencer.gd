extends "inferencer.gd"
## A game's own version of the C# class.


func WarmUp():
	return true
