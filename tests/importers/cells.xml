<Lems>
  <Target component="run"/>
  <Include file="Cells.xml"/><Include file="Networks.xml"/><Include file="Simulation.xml"/>
  <Include file="cells.nml"/>
  <Simulation id="run" length="40ms" step="0.0005ms" target="net">
    <OutputFile id="out" fileName="cells.dat">
      <OutputColumn id="soma" quantity="pair/0/forked/0/v"/>
      <OutputColumn id="calcium" quantity="pair/0/forked/0/caConc"/>
      <OutputColumn id="twig" quantity="pair/0/forked/5/v"/>
      <OutputColumn id="tuft" quantity="pair/1/forked/3/v"/>
    </OutputFile>
  </Simulation>
</Lems>
