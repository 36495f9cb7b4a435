from robot_qa.cli import main

main()
